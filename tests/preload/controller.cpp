// A program that calls libprogress itself, run under the preload. It asks for no thread level.
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "progress/progress.h"
#include "tests/preload/support.hpp"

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

std::uint64_t polls() {
  progress_stats stats = PROGRESS_STATS_INIT;
  require(progress_get_stats(&stats) == 0, "progress_get_stats");
  return stats.polls;
}

void expect_polling(bool expected) {
  const std::uint64_t before = polls();
  const auto give_up = Clock::now() + (expected ? 20s : 50ms);
  while (polls() == before && Clock::now() < give_up) std::this_thread::sleep_for(1ms);
  require((polls() != before) == expected, expected ? "it does not poll" : "it still polls");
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
  require(progress_threads() == 1, "the libraries share one thread");
  require(progress_stop() == 0, "progress_stop");
  expect_polling(false);
  if (with_init) {
    require(progress_finalize() == 0, "progress_finalize");
    MPI_Barrier(MPI_COMM_WORLD);
    expect_polling(false);
  }
  MPI_Finalize();
}
