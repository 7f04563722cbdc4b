// The origin's side of the doorbell: whether to wake another rank's thread for a call that may wait
// for that rank. The rank stays announced until the call ends, and that thread keeps polling.
#pragma once

#include <cstdint>
#include <vector>

#include "progress/preload/doorbell/predictor.hpp"
#include "progress/thread/bell.hpp"

namespace overlap::preload {

using progress::Bell;
using progress::Clock;

// Calls between two looks at a peer that needs no ring.
inline constexpr int kSkips = 63;

// Another rank on this node, and what this rank last saw of it.
struct Peer {
  Bell* bell = nullptr;
  std::uint64_t seen_finished = 0;
  std::uint32_t seen_bursts = 0;
  int lively = 0;  // Above zero if it has made MPI calls lately.
  struct Trust {
    int level = 0;  // Grows with each call that it served without its thread.
    int skips = 0;  // Calls for which its state need not be read.
  } for_windows{}, for_messages{};
  Clock::time_point next_ring{};
  int needless_rings = 0;  // For messages, in a row: it came back to MPI by itself anyway.

  // Rings for work that nobody is blocked on yet.
  void ring_early();
};

enum class Cause : std::uint8_t {
  one_sided,    // The peer does not know of it.
  message,      // It can help only if it has posted the other half.
  synchronous,  // The same, but that half may be too small to have counted as work.
  anyone,       // The peer is unknown, or there are many: any rank with work may be the one.
};

// Whom a call depends on, and why. Without a peer, it is on another node, or unknown.
struct Dependence {
  Peer* peer = nullptr;
  Predictor* predictor = nullptr;
  Cause cause = Cause::message;

  [[nodiscard]] Peer::Trust& trust() const {
    return cause == Cause::one_sided ? peer->for_windows : peer->for_messages;
  }
};

// Lives for one MPI call: ask() before it, end() after it.
class Waiter {
 public:
  Waiter() = default;
  ~Waiter() {
    if (announced_ != nullptr) withdraw();
  }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  [[gnu::always_inline]] void ask(const Dependence& on) {
    if (on.peer == nullptr) return;
    Peer& peer = *on.peer;
    const std::uint32_t bursts = peer.bell->bursts.load(std::memory_order_acquire);
    const bool thread_ran = bursts != peer.seen_bursts;
    if (thread_ran) {
      peer.seen_bursts = bursts;
      peer.for_windows.skips = peer.for_messages.skips = 0;
    }
    if (!on.predictor->expected()) {
      if (witness_.bell == nullptr) observe(on, bursts);
    } else if (on.trust().skips > 0 && on.cause != Cause::synchronous) {
      --on.trust().skips;
    } else {
      look(on, thread_ran);
    }
  }

  [[gnu::always_inline]] void end() {
    if (witness_.bell == nullptr) return;
    if (witness_.role != Role::untimed ||
        witness_.bell->bursts.load(std::memory_order_relaxed) != witness_.bursts) {
      learn();
    }
  }

 private:
  enum class Role : std::uint8_t { untimed, timed, rung, rung_while_idle };
  // The one peer that the call learns from.
  struct Witness {
    Bell* bell = nullptr;
    Predictor* predictor;
    std::uint32_t bursts;
    Role role;
    std::uint64_t activity;
    Clock::time_point begin;
    Peer* peer;
  };

  [[gnu::always_inline]] void observe(const Dependence& on, std::uint32_t bursts) {
    witness_.bell = on.peer->bell;
    witness_.predictor = on.predictor;
    witness_.bursts = bursts;
    witness_.role = on.predictor->under_test() ? Role::timed : Role::untimed;
    if (witness_.role == Role::timed) witness_.begin = Clock::now();
  }
  void look(const Dependence& on, bool thread_ran);
  bool serves_itself(const Dependence& on, std::uint64_t activity, bool thread_ran);
  void announce(Bell& bell);
  void withdraw();
  void learn();

  Witness witness_;
  bool watched_ = false;
  Bell* announced_ = nullptr;
  std::vector<Bell*> also_announced_;
};

}  // namespace overlap::preload
