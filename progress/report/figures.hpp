// What the recorder has found on one rank. Plain data, so that ranks can pass it on.
#pragma once

#include <cstring>
#include <span>

#include "progress/node/doorbell.hpp"

namespace overlap::progress {

// By CallKind.
inline constexpr std::array<const char*, kTimedKinds> kWaitKindNames{
    "send", "receive", "wait", "test", "collective", "rma", "rma_sync", "io"};

// The time in MPI calls.
struct Waits {
  struct Total {
    std::uint64_t calls = 0;
    Duration time{};
  };
  std::array<Total, kTimedKinds> by_kind{};
  // Of the calls that do not wait for the other ranks' programs, as a barrier does.
  Duration longest{};
  std::array<char, 48> longest_call{};
};

// The worst of a rank's places. A frame is its object's position here, plus one, times kObject,
// plus its offset in that object.
struct Starved {
  static constexpr std::uintptr_t kObject = 1UL << 56;

  std::array<Record::Place, 10> places;
  std::array<Record::Object, 12> objects;
};

// From any process of the node. `node` has the ranks whose frames the places may hold.
Starved worst_places(const Record& own, int own_rank, std::span<const Peer> node);

}  // namespace overlap::progress
