// The thread's one sleep: on its bell, on the MPI's descriptors, and until a deadline. The program
// switches the descriptors on as it leaves MPI and off while it is blocked there, each with one
// system call and no wake-up.
#pragma once

#include <poll.h>

#include <optional>
#include <utility>
#include <vector>

#include "progress/thread/gate.hpp"
#include "progress/thread/policy.hpp"

namespace overlap::progress {

class Sleeper {
 public:
  // Throws std::system_error if the process has no descriptors left.
  explicit Sleeper(Gate& gate);
  ~Sleeper();
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;

  // The program's side.

  void set_demand(Demand::Bits bits) {
    bell_.demand.store(bits, std::memory_order_relaxed);
    note(bits);
  }
  // After it has left MPI. No fence orders this against the thread's falling asleep: a request
  // that is missed here is met by the next call, or made up for by the next tick.
  [[gnu::always_inline]] void after_call() {
    const Demand::Bits asked = asked_.load(std::memory_order_relaxed);
    if ((asked & bell_.demand.load(std::memory_order_relaxed)) != 0) [[unlikely]] {
      respond(0);
    }
  }
  // In place of Gate::release, whose locked instruction makes sure that a parked thread is woken.
  void release() {
    gate_.release();
    if ((asked_.load() & (bell_.demand.load() | Demand::kStart)) != 0) respond(Demand::kStart);
  }
  // The same for progress_start, which is likely to come again soon after a stop.
  void start() {
    note(Demand::kStart);
    release();
  }
  // While stopped: the thread parks now, and not at its next tick or the one after.
  void park() {
    lately_.store(0, std::memory_order_relaxed);
    bell_.ring();
  }
  void note_leaving() { left_.store(Clock::now(), std::memory_order_relaxed); }
  [[nodiscard]] Clock::time_point left() const { return left_.load(std::memory_order_relaxed); }
  // Whether the descriptors have been on since then, and have brought no work.
  [[nodiscard]] bool heard_nothing() const {
    return listening() && returned_.load(std::memory_order_relaxed) != kNever;
  }
  // It has come back to MPI to communicate, and not only to post.
  [[gnu::always_inline]] void note_return() {
    if (returned_.load(std::memory_order_relaxed) == kNever) [[unlikely]] {
      returned_.store(Clock::now(), std::memory_order_relaxed);
    }
  }
  // It is blocked in MPI, and takes what arrives itself.
  void note_blocked() {
    if (listening_.load(std::memory_order_relaxed)) [[unlikely]] {
      stop_listening();
    }
  }

  // The thread's side.

  // Fills in what the program has noted since the last wake-up.
  void collect(Wakeup& seen);
  // The next collect() gives the time of the program's first return from now on.
  void await_return() { returned_.store(kNever, std::memory_order_relaxed); }
  // `renew` is for a descriptor that was closed and has come back under the same number.
  void watch(std::vector<pollfd>& descriptors, bool renew);
  [[nodiscard]] bool has_watched() const { return has_watched_; }
  [[nodiscard]] bool listening() const { return listening_.load(std::memory_order_relaxed); }
  // `knocks` is the last count of the bell's that the thread has acted on.
  Source sleep(const Sleep& plan, std::uint32_t knocks);

 private:
  static constexpr Demand::Bits kWake = 1 << 8;  // In `asked_`: wake the thread, or else listen.

  void note(Demand::Bits bits) {
    const Demand::Bits before = lately_.load(std::memory_order_relaxed);
    if ((before & bits) != bits) lately_.fetch_or(bits, std::memory_order_relaxed);
  }
  [[gnu::noinline]] void respond(Demand::Bits also);
  [[gnu::noinline]] void stop_listening();
  void listen(bool on);

  Gate& gate_;
  Bell& bell_;
  int socket_;
  int watched_set_,
      switch_;  // Two epoll sets: the MPI's descriptors, and one that holds the first.
  std::vector<pollfd> watched_;                    // The thread's own; sorted.
  bool has_watched_ = false, must_drain_ = false;  // The same.

  // The demands for which the program should act. Whoever resets it first does so.
  std::atomic<Demand::Bits> asked_{0};
  // Hints for the policy, from either side.
  std::atomic<Demand::Bits> lately_{0};
  std::atomic<bool> listening_{false};
  std::atomic<int> switches_{0};
  std::atomic<Clock::time_point> left_{}, returned_{};
};

}  // namespace overlap::progress
