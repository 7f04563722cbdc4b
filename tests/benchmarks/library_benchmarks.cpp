// What libprogress and libndelay cost. Every rank runs each benchmark, and rank 0 reports.
#include <benchmark/benchmark.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "delay/delay.h"
#include "progress/progress.hpp"

namespace {

void check(int code) {
  if (code == PROGRESS_SUCCESS) return;
  std::fprintf(stderr, "library_benchmarks: %s\n", progress_strerror(code));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void start_stop_pair(benchmark::State& state, int placement) {
  check(progress_set_placement(placement));
  for ([[maybe_unused]] auto iteration : state) const progress::Scope pair;
  progress_stats stats = PROGRESS_STATS_INIT;
  check(progress_get_stats(&stats));
  state.SetLabel(std::array{"", "dedicated", "smt", "shared", "contended"}.at(stats.placement));
}
BENCHMARK_CAPTURE(start_stop_pair, inherit, PROGRESS_PLACEMENT_INHERIT)->UseRealTime();
BENCHMARK_CAPTURE(start_stop_pair, offload, PROGRESS_PLACEMENT_OFFLOAD)->UseRealTime();

void ndelay_us(benchmark::State& state) {
  const long asked_ns = state.range(0) * 1000;
  std::vector<std::chrono::nanoseconds> took;
  for ([[maybe_unused]] auto iteration : state) {
    const auto begin = std::chrono::steady_clock::now();
    ndelay(asked_ns);
    took.push_back(std::chrono::steady_clock::now() - begin);
  }
  std::ranges::sort(took);
  const auto error_ns = static_cast<double>(took[took.size() / 2].count() - asked_ns);
  state.counters["median_error_pct"] = 100 * error_ns / static_cast<double>(asked_ns);
}
BENCHMARK(ndelay_us)
    ->RangeMultiplier(10)
    ->Range(10, 100'000)
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

// The sum of one field of /proc/self/smaps, over the mappings whose name has `name` in it.
long mapped_kib(const std::string& field, const std::string& name = "") {
  std::ifstream smaps{"/proc/self/smaps"};
  long total = 0;
  bool counts = false;
  for (std::string line; std::getline(smaps, line);) {
    if (line.find(' ') < line.find(':')) counts = line.find(name) != line.npos;
    if (counts && line.starts_with(field)) total += std::stol(line.substr(field.size()));
  }
  return total;
}

// Memory cannot be measured twice in one process, so it goes into the report's heading.
void init_and_record_memory(int ranks) {
  const auto now = [] {
    return std::array{mapped_kib("Rss:", "libprogress.so"), mapped_kib("Anonymous:"),
                      mapped_kib("Rss:")};
  };
  MPI_Barrier(MPI_COMM_WORLD);
  const auto before = now();
  check(progress_init());
  check(progress_start());
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  check(progress_stop());
  const auto after = now();
  const std::array own{after[0], after[1] - before[1], after[2] - before[2]};
  std::vector<std::array<long, 3>> all(ranks);
  MPI_Allgather(own.data(), own.size(), MPI_LONG, all.data(), own.size(), MPI_LONG, MPI_COMM_WORLD);
  // Only a node's first rank reads the machine with hwloc.
  for (int rank = 0; rank < std::min(ranks, 2); ++rank) {
    benchmark::AddCustomContext(
        "resident KiB on rank " + std::to_string(rank),
        std::to_string(all[rank][0]) + " library file, " + std::to_string(all[rank][1]) +
            " new heap and stack, " + std::to_string(all[rank][2]) +
            " new in all (with shared pages of MPI, hwloc and the C++ library)");
  }
}

class Silent final : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  int provided = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  ndelay_init(0);
  init_and_record_memory(ranks);

  Silent silent;
  benchmark::RunSpecifiedBenchmarks(rank == 0 ? nullptr : &silent);
  check(progress_finalize());
  MPI_Finalize();
}
