#include "micro/measure/memory_work.hpp"

#include <omp.h>

#include <algorithm>

#include "micro/job/host.hpp"
#include "micro/measure/statistics.hpp"

namespace overlap::micro {
namespace {

// Caches keep part of a stream that is only a little too large for them.
constexpr std::size_t kCachesPerLane = 4;
constexpr std::size_t kAssumedCacheBytes = 64 << 20;
// 1 MiB, so that most trials run between two interruptions.
constexpr std::size_t kTrialWords = 1 << 17;
constexpr int kMemoryTrials = 801;

}  // namespace

std::size_t MemoryWork::bytes_per_thread() {
  static const std::size_t bytes = kCachesPerLane * last_cache_bytes().value_or(kAssumedCacheBytes);
  return bytes;
}

MemoryWork::MemoryWork() : lanes_(omp_get_max_threads()) {
  const std::size_t count = bytes_per_thread() / sizeof(std::uint64_t);
#pragma omp parallel for schedule(static)
  for (Lane& lane : lanes_) lane.words.resize(count);
}

void MemoryWork::calibrate() {
  std::vector<double> trials_ns(kMemoryTrials);
  for (double& trial_ns : trials_ns) {
    const auto begin = std::chrono::steady_clock::now();
    stream(kTrialWords);
    trial_ns =
        std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - begin}.count();
  }
  words_per_ns_ = kTrialWords / median(trials_ns);
}

void MemoryWork::run(std::chrono::nanoseconds duration) {
  if (duration.count() <= 0) return;
  stream(static_cast<std::size_t>(static_cast<double>(duration.count()) * words_per_ns_));
}

void MemoryWork::stream(std::size_t count) {
  if (lanes_.size() == 1)
    return lanes_.front().stream(count);  // A team of one costs a system call.
#pragma omp parallel for schedule(static)
  for (Lane& lane : lanes_) lane.stream(count);
}

void MemoryWork::Lane::stream(std::size_t count) {
  while (count > 0) {
    const std::size_t part = std::min(count, words.size() - next);
    std::uint64_t* const first = &words[next];
    for (std::size_t i = 0; i < part; ++i) ++first[i];
    next = (next + part) % words.size();
    count -= part;
  }
}

}  // namespace overlap::micro
