// A program that calls libprogress itself, run under the preload. It asks for no thread level.
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "progress/progress.h"
#include "tests/preload/support.hpp"
#include "tests/progress/eventually.hpp"

namespace {

using namespace plain;
using namespace std::chrono_literals;

int progress_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::ifstream{task.path() / "comm"} >> name;
    count += name == "progress" ? 1 : 0;
  }
  return count;
}

progress_stats stats() {
  progress_stats now = PROGRESS_STATS_INIT;
  require(progress_get_stats(&now) == 0, "progress_get_stats");
  return now;
}

void expect_polling(bool expected) {
  const std::uint64_t before = stats().polls;
  const auto give_up = Clock::now() + (expected ? 20s : 50ms);
  while (stats().polls == before && Clock::now() < give_up) std::this_thread::sleep_for(1ms);
  require((stats().polls != before) == expected, expected ? "it does not poll" : "it still polls");
}

void expect_no_wakeups_for_new_work() {
  const std::uint64_t before = stats().wakeups;
  std::vector<int> data(4096);
  for (int i = 0; i < 200; ++i) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(data.data(), 4096, MPI_INT, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  require(stats().wakeups - before < 5, "new work wakes a stopped thread");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  expect_polling(true);
  const bool with_init = std::string{argv[1]} == "init";
  if (with_init) {
    require(progress_init() == 0, "progress_init");
    expect_polling(false);
  }
  require(progress_start() == 0, "progress_start");
  expect_polling(true);
  MPI_Barrier(MPI_COMM_WORLD);
  // The kernel may list a thread for a while after it was joined.
  require(eventually([] { return progress_threads() == 1; }), "the libraries share one thread");
  require(progress_stop() == 0, "progress_stop");
  expect_polling(false);
  expect_no_wakeups_for_new_work();
  if (with_init) {
    require(progress_finalize() == 0, "progress_finalize");
    MPI_Barrier(MPI_COMM_WORLD);
    expect_polling(false);
  }
  MPI_Finalize();
}
