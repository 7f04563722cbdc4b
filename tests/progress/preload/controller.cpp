// A program that calls libprogress itself, run under the preload. It asks for no thread level.
#include <atomic>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "progress/progress.h"
#include "tests/progress/eventually.hpp"
#include "tests/progress/preload/support.hpp"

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
  MPI_Barrier(MPI_COMM_SELF);  // With nothing in flight, only a call is followed by polls.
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

template <const std::thread::id* thread, std::atomic<int>* count>
void count_on_thread(MPI_Comm* comm, int* code, ...) {
  require(std::this_thread::get_id() == *thread, "the handler ran on another thread");
  require(*comm == MPI_COMM_SELF && *code == MPI_ERR_OTHER, "the handler's arguments");
  ++*count;
}

// The hook stands in for an error that MPI meets while the thread polls.
void expect_handler_on_this_thread() {
  static const std::thread::id main_thread = std::this_thread::get_id();
  static std::atomic<int> raised{0};
  static std::atomic<int> handled{0};
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_on_thread<&main_thread, &handled>, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  const auto raise_once = [](void*) {
    if (raised == 0) MPI_Comm_call_errhandler(MPI_COMM_SELF, MPI_ERR_OTHER);
    raised = 1;
  };
  require(progress_set_hook(raise_once, nullptr) == 0, "progress_set_hook");
  require(eventually([] { return raised == 1; }), "the hook");
  require(progress_set_hook(nullptr, nullptr) == 0 && handled == 0, "it waits for an MPI call");
  MPI_Barrier(MPI_COMM_WORLD);
  require(handled == 1, "the handler runs at the next call");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  expect_polling(true);
  expect_handler_on_this_thread();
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
