// Careless and unusual programs, which must neither crash nor hang.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "tests/progress/scenarios/scenario.hpp"

namespace scenario {
namespace {

void leave_running() {
  REQUIRE_OK(progress_init());
  exchange_round_ring();
  REQUIRE_OK(progress_start());
  REQUIRE(polls());
}

void late_rank() {
  leave_running();
  if (rank == 0) return;
  std::this_thread::sleep_for(150ms);
  REQUIRE(polls());
}

// The even ranks never call the library.
void start_on_some_ranks() {
  exchange_round_ring();
  if (rank % 2 == 1) {
    REQUIRE_OK(progress_start());
    REQUIRE(polls());
    REQUIRE_OK(progress_stop());
  }
  exchange_round_ring();
  if (rank % 2 == 1) REQUIRE_OK(progress_start());
}

void repeated_and_nested_init() {
  for (int round = 0; round < 4; ++round) {
    // An init may also find the thread of a bare start.
    if (round % 2 == 1) REQUIRE_OK(progress_start());
    REQUIRE_OK(progress_init());
    if (round % 2 == 0) REQUIRE_OK(progress_start());
    if (rank == 0) {  // An inner init does not communicate.
      REQUIRE_OK(progress_init());
      REQUIRE_OK(progress_finalize());
    }
    REQUIRE(polls());
    REQUIRE_OK(progress_finalize());
    REQUIRE(eventually([] { return progress_thread() == 0; }));
    REQUIRE(progress_stop() == PROGRESS_ERR_STATE);
    exchange_round_ring();
  }
}

void start_from_several_threads() {
  const auto start_and_stop = [] {
    for (int pair = 0; pair < 500; ++pair) {
      REQUIRE_OK(progress_start());
      if (pair % 100 == 0) REQUIRE(polls());
      REQUIRE_OK(progress_stop());
    }
  };
  // The first time, the threads also race to set the library up.
  for (const bool initialised : {false, true}) {
    if (initialised) REQUIRE_OK(progress_init());
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) thread = std::jthread{start_and_stop};
    if (initialised && thread_level == MPI_THREAD_MULTIPLE) {
      for (int round = 0; round < 20; ++round) exchange_round_ring();
    }
    threads.clear();
    REQUIRE(progress_stop() == PROGRESS_ERR_STATE);
    exchange_round_ring();
  }
}

void fork_and_exit() {
  leave_running();
  for (int round = 0; round < 3; ++round) {
    const pid_t child = fork();
    if (child == 0) std::exit(progress_start() == PROGRESS_ERR_STATE ? 42 : 1);
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 42);
    REQUIRE(polls());
  }
  REQUIRE_OK(progress_stop());
  exchange_round_ring();
}

// The last rank ends the job while every thread is polling.
void end_job(void (*end)()) {
  leave_running();
  if (rank == ranks - 1) end();
  std::this_thread::sleep_for(1h);
}

}  // namespace

Table faults() {
  return {{"finalize_while_running", leave_running},
          {"late_rank", late_rank},
          {"start_on_some_ranks", start_on_some_ranks},
          {"repeated_and_nested_init", repeated_and_nested_init},
          {"start_from_several_threads", start_from_several_threads},
          {"fork_and_exit", fork_and_exit},
          {"abort", [] { end_job([] { MPI_Abort(MPI_COMM_WORLD, 7); }); }},
          {"exit_without_finalize", [] { end_job([] { std::exit(7); }); }}};
}

}  // namespace scenario
