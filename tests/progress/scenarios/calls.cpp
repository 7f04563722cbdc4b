// What each call of the API promises.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "placement/cpu_set.hpp"
#include "progress/progress.hpp"
#include "tests/progress/scenarios/scenario.hpp"

namespace scenario {
namespace {

void calls_out_of_order() {
  REQUIRE(progress_stop() == PROGRESS_ERR_STATE);
  REQUIRE(std::strstr(progress_strerror(PROGRESS_ERR_STATE), "without a progress_start"));
  REQUIRE(progress_finalize() == PROGRESS_ERR_STATE);
  REQUIRE(progress_set_placement(PROGRESS_PLACEMENT_INHERIT) == PROGRESS_ERR_STATE);
  REQUIRE(stats().placement == PROGRESS_ON_NONE);
  REQUIRE(progress_get_stats(nullptr) == PROGRESS_ERR_SETTING);
  REQUIRE(progress_strerror(-1) != nullptr && progress_strerror(1000) != nullptr);

  // None of that has upset the counts.
  REQUIRE_OK(progress_init());
  REQUIRE(progress_set_placement(99) == PROGRESS_ERR_SETTING);
  REQUIRE_OK(progress_start());
  REQUIRE(progress_set_placement(PROGRESS_PLACEMENT_INHERIT) == PROGRESS_ERR_STATE);
  REQUIRE(progress_set_hook(nullptr, nullptr) == PROGRESS_ERR_STATE);
  REQUIRE(polls());
  REQUIRE_OK(progress_stop());
  REQUIRE(progress_stop() == PROGRESS_ERR_STATE);
  REQUIRE_OK(progress_finalize());
}

void thread_level_too_low() {
  REQUIRE(progress_init() == PROGRESS_ERR_THREAD_LEVEL);
  REQUIRE(progress_start() == PROGRESS_ERR_THREAD_LEVEL);
  try {
    const progress::Scope scope;
    REQUIRE(false);
  } catch (const std::runtime_error& error) {
    REQUIRE(std::strstr(error.what(), "MPI_THREAD_SERIALIZED"));
  }
  REQUIRE(progress_thread() == 0);
  exchange_round_ring();
}

void bad_variable() {
  REQUIRE(progress_init() == PROGRESS_ERR_SETTING);
  REQUIRE(progress_thread() == 0);
  exchange_round_ring();
}

void bad_option_on_one_rank() {
  progress_options options = PROGRESS_OPTIONS_INIT;
  if (rank == 1) options.interval_us = -1;
  REQUIRE(progress_init_with(&options) == PROGRESS_ERR_SETTING);
  REQUIRE(std::strstr(progress_strerror(PROGRESS_ERR_SETTING), "interval_us"));
  REQUIRE_OK(progress_init());
  REQUIRE_OK(progress_finalize());
}

void hook_and_scope() {
  std::atomic<std::uint64_t> hooked{0};
  REQUIRE_OK(
      progress_set_hook([](void* count) { ++*static_cast<decltype(&hooked)>(count); }, &hooked));
  {
    const progress::Scope outer;
    { const progress::Scope inner; }
    REQUIRE(polls());
  }
  const std::uint64_t seen = hooked;
  REQUIRE(seen > 0 && seen == stats().polls);
  REQUIRE_OK(progress_set_hook(nullptr, nullptr));
  const progress::Scope again;
  REQUIRE(polls());
  REQUIRE(hooked == seen);
}

// Rank 1's hook answers while its program is blocked, waiting for rank 0.
void hook_beside_a_blocked_program() {
  const auto answer = [](void*) {
    int asked = 0;
    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &asked, MPI_STATUS_IGNORE);
    if (asked != 0) MPI_Recv(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  if (rank == 1) REQUIRE_OK(progress_set_hook(answer, nullptr));
  const progress::Scope scope;
  exchange_round_ring();
  if (rank == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    MPI_Ssend(nullptr, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
  }
  exchange_round_ring();
}

// By the kernel's account, not the library's.
std::chrono::nanoseconds cpu_time_of_other_threads() {
  const auto read = [](clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
  };
  return read(CLOCK_PROCESS_CPUTIME_ID) - read(CLOCK_THREAD_CPUTIME_ID);
}

void rests_after_stop() {
  for (const int wait : {PROGRESS_WAIT_SPIN, PROGRESS_WAIT_SLEEP}) {
    const progress_options options{sizeof options, 0, wait, 0};
    REQUIRE_OK(progress_init_with(&options));
    REQUIRE_OK(progress_start());
    REQUIRE(polls());
    REQUIRE((stats().spins == 1) == (wait == PROGRESS_WAIT_SPIN));
    REQUIRE_OK(progress_stop());
    const progress_stats at_stop = stats();
    REQUIRE(at_stop.cpu_ns > 0);

    REQUIRE(eventually([] {
      const progress_stats before = stats();
      const auto cpu_before = cpu_time_of_other_threads();
      std::this_thread::sleep_for(50ms);
      return before.parked == 1 && stats().wakeups == before.wakeups &&
             stats().cpu_ns == before.cpu_ns && cpu_time_of_other_threads() - cpu_before < 2ms;
    }));
    REQUIRE(stats().polls == at_stop.polls);
    REQUIRE_OK(progress_finalize());
  }
}

// Checks the statistics against the kernel, and prints them.
void placements() {
  using overlap::placement::CpuSet;
  using overlap::placement::thread_affinity;
  REQUIRE_OK(progress_init());
  for (const int asked : {PROGRESS_PLACEMENT_INHERIT, PROGRESS_PLACEMENT_OFFLOAD,
                          PROGRESS_PLACEMENT_AUTO, PROGRESS_PLACEMENT_DEFAULT}) {
    REQUIRE_OK(progress_set_placement(asked));
    const progress::Scope scope;
    REQUIRE(polls());
    const progress_stats now = stats();
    const CpuSet cpus = thread_affinity(progress_thread());
    REQUIRE(cpus == (now.placement == PROGRESS_ON_SHARED ? thread_affinity() : CpuSet{now.cpu}));
    REQUIRE(now.placement > PROGRESS_ON_SMT || !thread_affinity().contains(now.cpu));
    REQUIRE((now.spins == 1) == (now.placement <= PROGRESS_ON_SMT));
    std::printf("rank %d asked %d got %d\n", rank, asked, now.placement);
  }
  REQUIRE_OK(progress_finalize());
}

}  // namespace

Table calls() {
  return {{"calls_out_of_order", calls_out_of_order},
          {"thread_level_too_low", thread_level_too_low},
          {"bad_variable", bad_variable},
          {"bad_option_on_one_rank", bad_option_on_one_rank},
          {"hook_and_scope", hook_and_scope},
          {"hook_beside_a_blocked_program", hook_beside_a_blocked_program},
          {"rests_after_stop", rests_after_stop},
          {"placements", placements}};
}

}  // namespace scenario
