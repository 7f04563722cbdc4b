// Where a rank starves others, and is starved by them. It lies in the node's shared memory, since
// each end of a wait knows half of it, and one rank writes the log for all. report/recorder.hpp
// says how it is filled. All zeros is a valid start.
#pragma once

#include <array>
#include <optional>

#include "progress/base/futex.hpp"

namespace overlap::progress {

// Return addresses in one process, innermost first, and then zeros.
using Stack = std::array<std::uintptr_t, 16>;

struct Record {
  // A wait, or one end of it where the other is on another node.
  struct Place {
    std::array<char, 32> call;  // Empty at the absent end.
    int absent_rank;
    Stack waiting_at, absent_until;
    Duration time;
    Duration first, last;  // As times of day.
  };
  // A file that is loaded in the rank's process.
  struct Object {
    std::uintptr_t base, begin, end;
    bool is_program;
    std::array<char, 256> path;
    std::array<char, 48> build_id;
  };

  // Written by whoever finds the rank absent, as hints: for how long work may have lain here.
  std::atomic<Duration> waited_for;
  std::atomic<bool> stack_is_wanted;
  // Written by the rank as it comes back to MPI after that. `returns` is odd until it goes on with
  // its call, and its stores order the other two.
  std::atomic<std::uint32_t> returns;
  std::atomic<Time> returned_at;
  Stack returned_to;

  // Written by any rank: how long work has lain here, and the end of the last stretch counted.
  std::atomic<Duration::rep> unserved, unserved_until;

  // Written by the rank. `version` is odd meanwhile, so that a reader can tell a torn copy.
  std::atomic<std::uint32_t> version;
  std::array<Place, 48> places;
  std::array<Object, 24> objects;
  std::array<char, 256> off_because;
  std::atomic<bool> sees_unserved;

  [[nodiscard]] std::optional<Duration> seen_unserved() const {
    return sees_unserved ? std::optional{Duration{unserved.load()}} : std::nullopt;
  }
};

}  // namespace overlap::progress
