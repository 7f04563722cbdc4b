// Finds how long a rank spends in MPI, and where work lies unserved, for the report and the log. A
// quick call pays nothing for it: only a call that blocks reads the clock, and a sample of the
// rest.
//
// Unserved work is found by trying. A rank that may have kept someone waiting is marked: by the
// rank that waits, on its node, or else by its own thread, which sees data arrive. When it comes
// back, it polls MPI before it makes its call, as the thread would have. If that ends the other's
// wait, or makes MPI send something, the work had been there all along. If not, the rank was only
// late.
#pragma once

#include <functional>
#include <mutex>

#include "progress/report/figures.hpp"
#include "progress/thread/gate.hpp"
#include "progress/thread/policy.hpp"
#include "progress/tracking/neighbours.hpp"

namespace overlap::progress {

class Recorder {
 public:
  // What it keeps for each thread of the program. All zeros is a valid start.
  struct Notes {
    struct {
      Time at;
      long calls;
    } last_sample[kTimedKinds];
    struct {
      Call call;
      Time begin;
      long stands_for;
    } sample;
    // The ranks that it has marked in the wait that began then.
    Time wait_began;
    struct Mark {
      Peer* peer;
      std::uint32_t returns;
      Time since;
    } marks[2 * Caller::kAddresses];
    std::size_t marked;
    Duration unplaced;
  };

  Recorder(Gate& gate, Neighbours& neighbours)
      : gate_{gate}, record_{gate.bell().record}, neighbours_{neighbours} {}

  // Inside MPI_Init. `observes`: no thread polls, so the program shows it the MPI's descriptors.
  void switch_on(std::function<void()> poll, bool observes);
  [[nodiscard]] bool is_on() const { return bool{poll_}; }
  [[nodiscard]] bool observes() const { return observes_; }

  // From the program's threads, in this order.

  // As a call begins, if the rank is marked.
  void come_back();
  // As a call begins on the full path. The fast path counts for itself, until a sample is due.
  void count(Notes& own, Caller& caller, CallKind kind, bool sees_blocking);
  // The wait that began then would ring that rank, but no thread could answer.
  void waits_for(Notes& own, Peer& peer, Call call, Time begin, Time now);
  // `wait_began` is empty unless a wait ends with the call.
  void end_call(Notes& own, Caller& caller, const char* name, CallKind kind, Role role,
                Time wait_began);

  // From our thread: see ThreadCalls::on_late_work.
  void note_late_work(Time since, bool done);

  [[nodiscard]] Waits waits();

 private:
  void end_wait(Notes& own, Caller& caller, const char* name, Role role, Time begin, Time now);
  void add_place(const char* call, int absent_rank, const Stack* absent_until, Duration time);

  Gate& gate_;
  Record& record_;
  Neighbours& neighbours_;
  std::function<void()> poll_;
  bool observes_ = false;
  int rank_ = 0;

  std::mutex mutex_;  // For the next two, and the changes to `record_`.
  Waits waits_;
  BurstPolicy bursts_;
  // From our thread to the program's: since when work may have lain here, and how long it surely
  // has.
  std::atomic<Time> arrived_{};
  std::atomic<Duration::rep> unplaced_{0};
};

}  // namespace overlap::progress
