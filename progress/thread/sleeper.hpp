// The thread's one sleep: on its bell, on the MPI's descriptors, and until a deadline. The program
// switches the descriptors on as it leaves MPI and off while it is blocked there, each with one
// system call and no wake-up.
#pragma once

#include <poll.h>

#include <mutex>
#include <vector>

#include "progress/thread/gate.hpp"
#include "progress/thread/policy.hpp"

namespace overlap::progress {

class Sleeper {
 public:
  // After a large post, the thread is woken once the program has had this long to post the rest.
  // Answering between an MPI_Irecv and an MPI_Isend makes the halves of an exchange take turns, and
  // Open MPI sends nothing of an in-place MPI_Iallreduce until it is polled.
  static constexpr Duration kRestOfPosts = 60us;

  // Throws std::system_error if the process has no descriptors left.
  explicit Sleeper(Gate& gate);
  ~Sleeper();
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;

  // The program's side.

  // `posted`: an operation has just added to it.
  void set_demand(Demand::Bits bits, bool in_flight, bool posted = false);
  // It has sent a large message, and nothing will show when that has left. It counts as demand
  // until forget_loose(), when a tick has found nothing to do.
  void note_loose() { loose_ = Demand::kSends, posted_ = true; }
  // It has come back to MPI to communicate, and not only to post.
  void note_return() {
    if (returned_.load(kRelaxed) == kNever) returned_.store(Clock::now());
  }
  // It is blocked in MPI, and takes what arrives itself. Returns whether note_leaving() must
  // follow.
  bool note_blocked() { return is_set_.load(kRelaxed) && (unset(), true); }
  // No fence orders this against the thread's falling asleep: a wish that is missed here is met by
  // the next call, or made up for by the next tick.
  void note_leaving();
  // In place of Gate::release, whose locked instruction makes sure that a parked thread is woken.
  void release();
  // The same for progress_start, which is likely to come again soon after a stop.
  void start();
  // While stopped: the thread parks now, and not at its next tick or the one after.
  void park();

  // The thread's side.

  [[nodiscard]] Demand::Bits demand() const { return demand_.load(kRelaxed) | loose_.load(); }
  void forget_loose() { loose_.store(0, kRelaxed); }
  // Fills in what the program has noted since the last wake-up.
  void collect(Wakeup& seen);
  // `renew` is for a descriptor that was closed and has come back under the same number.
  void watch(std::vector<pollfd>& descriptors, bool renew);
  // For all sleeps until the next plan.
  void follow(const Sleep& plan);
  Source sleep();

  [[nodiscard]] bool parked() const { return parked_.load(); }
  [[nodiscard]] bool listening() const;

 private:
  void wake();
  void unset();
  void set(bool listen, bool alarm);
  [[nodiscard]] std::uint64_t sum_of_calls() const;
  void close_all() const;

  Gate& gate_;
  Bell& bell_;
  const int socket_, alarm_;
  // Two epoll sets: the MPI's descriptors, and one that holds the first.
  const int watched_set_, switch_;
  // The thread's own.
  std::uint64_t calls_seen_ = 0;
  std::uint32_t rings_seen_ = 0;

  // Both sides switch, so the lock covers the system calls too.
  mutable std::mutex mutex_;
  std::vector<pollfd> watched_;  // Sorted.
  Sleep plan_{kNever};
  bool listening_ = false, alarm_is_set_ = false;
  int switches_ = 0;
  Time left_{};

  // Hints, from either side.
  std::atomic<Demand::Bits> demand_{0}, loose_{0};
  std::atomic<bool> in_flight_{false}, posted_{false}, started_{false}, is_set_{false};
  std::atomic<Time> returned_{kNever};
  // Sequentially consistent with the gate's holds: the thread sees a start, or is rung.
  std::atomic<bool> parked_{false};
  std::atomic<Time> until_{kNever};  // The plan's, until the program ends the sleep.
};

}  // namespace overlap::progress
