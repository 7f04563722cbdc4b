// The parts of a call that are not compiled into its wrapper: the ends of the full path, and what a
// thread does from inside MPI's progress engine.
#include "progress/wrappers/call.hpp"

#include <algorithm>
#include <cerrno>

#include "progress/node/loan.hpp"
#include "progress/wake/descriptors.hpp"
#include "progress/wrappers/handlers.hpp"

namespace overlap::progress {
namespace {

pthread_key_t caller_key;  // Its destructor frees an ended thread's entry at the gate.

bool is_inside() { return this_thread.caller != nullptr && this_thread.caller->now().inside(); }

// It must not call MPI.
void wait(Rank& rank, Pace& pace, Time now) {
  Waiter& waiter = this_thread.heap->waiter;
  const Call call = this_thread.caller->now();
  if (!waiter.is_due(call, now)) return;
  const int programs_errno = errno;
  std::array<Peer*, Caller::kAddresses> room{};
  const std::span named = rank.neighbours.named_by(*this_thread.caller, room);
  if (Peer* const unserved = waiter.look(named, rank.neighbours.all(), now, true)) {
    rank.recorder.waits_for(this_thread.heap->notes, *unserved, call, waiter.begin(), now);
  }
  pace.last = Clock::now();
  errno = programs_errno;
}

void check_turns() {
  ThreadState& self = this_thread;
  Rank* const rank = wrappers.rank.load(kRelaxed);
  engine.until_check = Pace::kMostSteps;
  // Ours sets the count before each poll, so this poll is blocked.
  if (rank != nullptr && self.is_progress_thread) end_loan_early(rank->gate.bell());
  if (rank == nullptr || !is_inside()) return;

  const Time now = Clock::now();
  engine.until_check = self.turns.next(now);
  self.caller->polled_at.store(now, kRelaxed);
  const Role role = self.caller->now().role();
  if (role == Role::test) return;
  wait(*rank, self.turns, now);
  const bool is_blocked = self.heap->waiter.is_blocked(now);
  if (role > Role::access || is_blocked) {
    rank->sleeper.note_return();
    if (rank->sleeper.note_blocked()) self.unfinished |= ThreadState::kWasBlocked;
  }
  if (is_blocked) {
    self.unfinished |= ThreadState::kEndsWait;
    Descriptors::noting = rank->recorder.observes();
  }
}

// A job on one node that uses the network has no shared memory, and gains as across nodes.
void note_socket() {
  // The MPI's own threads poll too, for the launcher's messages.
  Rank* const rank = is_inside() || this_thread.is_progress_thread ? wrappers.rank.load() : nullptr;
  if (rank != nullptr && rank->neighbours.are_whole_job() && !Tracker::flags.node_is_far) {
    rank->tracker.count_node_as_far(Tracker::kOnSockets, true);
  }
}

}  // namespace

void check_tests() {
  ThreadState& self = this_thread;
  Rank* const rank = wrappers.rank.load(kRelaxed);
  const Time now = Clock::now();
  self.until_test_check = self.tests.next(now);
  if (rank == nullptr) return;
  if (!rank->sees_turns) self.caller->polled_at.store(now, kRelaxed);
  if ((self.unfinished & ThreadState::kEndsWait) == 0) wait(*rank, self.tests, now);
}

void open_wrappers(Rank& rank) {
  pthread_key_create(&caller_key, [](void* caller) {
    if (std::exchange(this_thread.caller, nullptr) != nullptr) {
      static_cast<Caller*>(caller)->in_use = false;
      delete this_thread.heap;
    }
  });
  Duration reading = kForever;
  for (int i = 0; i < 8; ++i) {
    const Time begin = Clock::now();
    reading = std::min(reading, Clock::now() - begin);
  }
  Pace::interval = std::max(Pace::interval, 64 * reading);
  wrappers.bell = &rank.gate.bell();
  wrappers.null_request = MPI_REQUEST_NULL;
  wrappers.rank = &rank;
  engine_hooks = {check_turns, note_socket};
}

Caller* begin_call(Rank& rank, const MpiFunction& function) {
  ThreadState& self = this_thread;
  if (self.runs_our_code || is_inside()) return nullptr;
  if (self.caller == nullptr) {
    self.heap = new ThreadHeap{};
    pthread_setspecific(caller_key, self.caller = &rank.gate.admit());
  }
  Caller& caller = *self.caller;
  const std::uint32_t attention = rank.gate.bell().attention.load(kRelaxed);
  if ((attention & Bell::kDeferred) != 0) run_deferred_handlers(rank.gate.bell());

  rank.gate.enter(caller, function.role);
  self.in_file_call = function.kind == CallKind::io;
  // A test or a flush leaves nothing new for the thread to compute.
  if (function.role != Role::test && function.role != Role::target) rank.state.capture();
  if (function.role == Role::test || function.role > Role::access) rank.sleeper.note_return();
  if (function.role > Role::access) rank.sleeper.note_blocked();
  if ((attention & Bell::kWaitedFor) != 0 && function.role != Role::local) {
    const Nested ours;
    rank.recorder.come_back();
  }
  rank.recorder.count(self.heap->notes, caller, function.kind, rank.sees_turns);
  Descriptors::noting = rank.recorder.observes();
  return &caller;
}

void finish_call(const MpiFunction& function) {
  ThreadState& self = this_thread;
  const bool ends_wait = (std::exchange(self.unfinished, 0) & ThreadState::kEndsWait) != 0;
  self.in_file_call = Descriptors::noting = false;
  Rank* const rank = wrappers.rank.load(kRelaxed);
  if (rank == nullptr) return;
  if (rank->recorder.is_on()) {
    Caller& caller = *self.caller;
    const Nested ours;
    rank->recorder.end_call(self.heap->notes, caller, function.name, function.kind, function.role,
                            ends_wait ? self.heap->waiter.begin() : Time{});
  }
  // The next call may well need the same help.
  if (ends_wait && self.heap->waiter.end()) engine.until_check = 2;
  rank->sleeper.note_leaving();
}

}  // namespace overlap::progress
