// What each thread of the program shows of its MPI calls: to the gate, to this rank's thread, and
// to the ranks that wait for this one. Only that thread writes it, so a call needs no locked
// instruction, and two threads share no cache line. All zeros is a valid start.
#pragma once

#include <array>

#include "progress/base/futex.hpp"

namespace overlap::progress {

// Whom a call may wait for.
enum class Role : std::uint8_t {
  outside,   // There is no call.
  local,     // Nobody: it works on a handle or a file.
  post,      // Nobody, as far as the standard says: it begins a transfer.
  test,      // Nobody, but the program may be waiting in a loop of such calls.
  access,    // The target of the one-sided operation that it posts.
  target,    // A passive target, whose program need do nothing.
  partner,   // Another rank's half of a transfer, which that rank may not have posted yet.
  everyone,  // The programs of the other ranks: a blocking collective, or a fence.
};
inline constexpr std::size_t kRoles = 8;

// How the report sorts calls. Those of the last kind are neither counted nor timed.
enum class CallKind : std::uint8_t {
  send,
  receive,
  wait,
  test,
  collective,
  rma,
  rma_sync,
  io,
  local
};
inline constexpr std::size_t kTimedKinds = static_cast<std::size_t>(CallKind::local);

// The present call's role, above that the number of tests that have ended, and above that the
// number of other calls. Both numbers wrap.
struct Call {
  static constexpr int kTests = 8, kOthers = 40;

  [[nodiscard]] Role role() const { return static_cast<Role>(word); }
  [[nodiscard]] bool inside() const { return role() != Role::outside; }
  [[nodiscard]] std::uint64_t others() const { return word >> kOthers; }
  [[nodiscard]] Call entered(Role as) const { return {word + static_cast<std::uint8_t>(as)}; }
  [[nodiscard]] Call left(Role as) const {
    return {word - static_cast<std::uint8_t>(as) + (1UL << (as == Role::test ? kTests : kOthers))};
  }
  bool operator==(const Call&) const = default;

  std::uint64_t word;
};

// A rank that a call has named, and the low half of its communicator's or window's handle.
struct alignas(8) Addressee {
  std::uint32_t group;
  int rank;
};

struct alignas(kNoFalseSharing) Caller {
  static constexpr std::size_t kAddresses = 8;  // The neighbours in a 3D halo exchange, and two.

  [[nodiscard]] Call now() const { return {call.load(kRelaxed)}; }
  [[gnu::always_inline]] void address(Addressee to, std::size_t age = 0) {
    addressed[(now().others() - age) % kAddresses].store(to, kRelaxed);
  }

  [[nodiscard]] Addressee addressed_before(std::size_t age) const {
    return addressed[(now().others() - age) % kAddresses].load(kRelaxed);
  }

  // A Call. Gate gives its ordering; the rest are hints and statistics.
  std::atomic<std::uint64_t> call;
  std::atomic<Time> polled_at;      // When MPI's engine last ran here, to a few microseconds.
  std::atomic<long> open_requests;  // Made, less completed. Another thread may complete them.
  // By CallKind. The calls so far are the second less the first: see Recorder.
  std::array<std::atomic<std::uint32_t>, kTimedKinds> until_sample;
  std::array<std::atomic<std::uint64_t>, kTimedKinds> counted;
  std::array<std::atomic<Addressee>, kAddresses> addressed;

  // The gate's list. An ended thread's entry goes to the next new one.
  std::atomic<bool> in_use;
  Caller* next;
};

}  // namespace overlap::progress
