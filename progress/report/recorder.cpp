#include "progress/report/recorder.hpp"

#include <algorithm>
#include <utility>

#include "progress/report/stack.hpp"
#include "progress/wake/engine.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

// A call of each kind is timed about this often, and stands for those since the last. That takes a
// tenth of a microsecond.
constexpr Duration kSampleEvery = 30us;
constexpr long kMostCallsPerSample = 256;
// Trying takes some 10 us from the rank that was absent, so a shorter wait is not looked into.
constexpr Duration kShortestWait = 50us;
// A stack takes up to 30 us. It is taken once in this much unserved time, and stands for all of it.
constexpr Duration kStackEvery = 500us;

// Several ranks may report the same stretch; it counts once.
void add_unserved(Record& record, Time begin, Time end) {
  const Duration::rep last = end.time_since_epoch().count();
  Duration::rep counted = record.unserved_until.load();
  while (counted < last && !record.unserved_until.compare_exchange_weak(counted, last)) continue;
  if (counted < last) record.unserved += last - std::max(counted, begin.time_since_epoch().count());
}

}  // namespace

void Recorder::switch_on(std::function<void()> poll, bool observes) {
  poll_ = [poll = std::move(poll)] {
    try {
      poll();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it was only a trial.
    }
  };
  observes_ = observes;
  rank_ = support::world_rank();
}

void Recorder::count(Notes& own, Caller& caller, CallKind kind, bool sees_blocking) {
  if (kind == CallKind::local) return;
  const auto index = static_cast<std::size_t>(kind);
  const std::uint32_t left = caller.until_sample[index].load(kRelaxed);
  if (left > 1) return bump(caller.until_sample[index], -1U);

  long calls = UINT32_MAX;
  if (is_on()) {
    auto& last = own.last_sample[index];
    const Time now = Clock::now();
    own.sample = {caller.now(), now, last.calls};
    // The clock's last digits keep the samples from falling in step with a loop.
    const long most = kMostCallsPerSample - now.time_since_epoch().count() / 16 % 16;
    const bool is_quick = kind == CallKind::test || kind == CallKind::rma;
    calls = std::clamp<long>(last.calls * kSampleEvery / (now - last.at + 1ns), 1,
                             sees_blocking || is_quick ? most : 1);
    last = {now, calls};
  }
  bump(caller.counted[index], calls + 1 - left);
  caller.until_sample[index].store(static_cast<std::uint32_t>(calls), kRelaxed);
}

void Recorder::end_call(Notes& own, Caller& caller, const char* name, CallKind kind, Role role,
                        Time wait_began) {
  const bool is_sample = own.sample.call.left(role) == caller.now();
  const bool blocked = wait_began != Time{} && role != Role::test;
  if (!is_sample && wait_began == Time{}) return;
  const Time now = Clock::now();
  if (wait_began != Time{}) end_wait(own, caller, name, role, wait_began, now);
  if (kind == CallKind::local || (!is_sample && !blocked)) return;

  const Duration took = now - (is_sample ? own.sample.begin : wait_began);
  // A long one stands for itself: it was preempted, or is as rare as it is long.
  const long others = blocked ? 0 : std::max(own.sample.stands_for - 1, 0L);
  const std::lock_guard lock{mutex_};
  waits_.by_kind[static_cast<std::size_t>(kind)].time +=
      took + others * std::min(took, kSampleEvery);
  if (role == Role::everyone || took <= waits_.longest) return;
  waits_.longest = took;
  std::strncpy(waits_.longest_call.data(), name, waits_.longest_call.size() - 1);
}

Waits Recorder::waits() {
  const std::lock_guard lock{mutex_};
  Waits all = waits_;
  gate_.for_each_caller([&](const Caller& caller) {
    for (std::size_t i = 0; i < kTimedKinds; ++i) {
      all.by_kind[i].calls += caller.counted[i] - caller.until_sample[i];
    }
  });
  return all;
}

void Recorder::waits_for(Notes& own, Peer& peer, Call call, Time begin, Time now) {
  if (!is_on() || call.role() == Role::everyone || now - begin < kShortestWait) return;
  if (std::exchange(own.wait_began, begin) != begin) own.marked = 0;
  Record& its = peer.bell->record;
  const std::span marks{own.marks, std::min(own.marked, std::size(own.marks))};
  const auto found = std::ranges::find(marks, &peer, &Notes::Mark::peer);
  auto& mark = found != marks.end() ? *found : own.marks[own.marked++ % std::size(own.marks)];
  mark = {&peer, its.returns.load(),
          std::max({begin, its.returned_at.load(), peer.caller().polled_at.load()})};
  its.waited_for = std::max(its.waited_for.load(), now - mark.since);
  if (own.unplaced + (now - mark.since) >= kStackEvery) its.stack_is_wanted = true;
  if ((peer.bell->attention.load() & Bell::kWaitedFor) == 0)
    peer.bell->attention |= Bell::kWaitedFor;
}

void Recorder::note_late_work(Time since, bool done) {
  if (!is_on()) return;
  if (Time none{}; !done) {
    arrived_.compare_exchange_strong(none, since);
  } else {
    const Time now = Clock::now();
    add_unserved(record_, since, now);
    if ((unplaced_ += (now - since).count()) < kStackEvery.count()) return;
  }
  gate_.bell().attention |= Bell::kWaitedFor;
}

void Recorder::come_back() {
  if ((gate_.bell().attention.fetch_and(~Bell::kWaitedFor) & Bell::kWaitedFor) == 0) return;
  std::unique_lock lock{mutex_, std::try_to_lock};
  if (!is_on() || !lock) return;
  const Time now = Clock::now();
  const Time arrived = arrived_.exchange({});
  const Duration waited_for = record_.waited_for.exchange({});
  record_.returned_to = record_.stack_is_wanted.exchange(false) ? take_stack(record_) : Stack{};
  record_.returned_at = now;

  const std::size_t sent = engine.bytes_sent;
  ++record_.returns;
  if (waited_for != Duration{} || (arrived != Time{} && now - arrived >= kShortestWait)) {
    bursts_.begin(Clock::now());
    do {
      engine.found_work = false;
      engine.time_in_kernel = {};
      poll_();
    } while (bursts_.again(Clock::now(), engine.found_work, engine.time_in_kernel));
  }
  // The other needs time to see it, and more if it works between its tests.
  if (waited_for != Duration{}) {
    const Time until = Clock::now() + std::clamp<Duration>(waited_for / 32, 5us, 200us);
    while (Clock::now() < until) poll_();
  }
  ++record_.returns;
  lock.unlock();

  if (arrived != Time{} && engine.bytes_sent != sent) {
    add_unserved(record_, arrived, now);
    unplaced_ += (now - arrived).count();
  }
  if (unplaced_ >= kStackEvery.count())
    add_place("", rank_, nullptr, Duration{unplaced_.exchange(0)});
}

void Recorder::end_wait(Notes& own, Caller& caller, const char* name, Role role, Time begin,
                        Time now) {
  // A passive target's program need do nothing, so such a wait cannot be for a rank that is late.
  const bool is_passive = role == Role::target || role == Role::access;
  const std::size_t marked =
      own.wait_began == begin ? std::min(own.marked, std::size(own.marks)) : 0;
  std::array<Peer*, Caller::kAddresses> room{};
  const std::span named = marked > 0 ? neighbours_.named_by(caller, room) : std::span<Peer*>{};
  const Notes::Mark* last = nullptr;
  Time last_return{};
  for (const Notes::Mark& mark : std::span{own.marks, marked}) {
    Record& its = mark.peer->bell->record;
    const std::uint32_t returns = its.returns.load();
    const Time returned = its.returned_at.load();
    // On a crowded node the trial may be over before this rank runs again.
    const bool was_ended_by_it =
        returns % 2 != 0 || (is_passive && std::ranges::count(named, mark.peer) != 0);
    if (returns == mark.returns || returned <= mark.since || !was_ended_by_it) continue;
    add_unserved(its, mark.since, returned);
    if (returned > last_return) last = &mark, last_return = returned;
  }
  if (last != nullptr) {
    const Stack absent_until = last->peer->bell->record.returned_to;
    own.unplaced += last_return - last->since;
    if (own.unplaced < kStackEvery || absent_until[0] == 0) return;
    add_place(name, last->peer->rank, &absent_until, std::exchange(own.unplaced, {}));
  } else if (is_passive && now - begin >= kStackEvery && !neighbours_.are_whole_job()) {
    // This end knows only that it has waited for a rank on another node.
    const Stack unknown{};
    const std::array last_two{caller.addressed_before(1), caller.addressed_before(2)};
    gate_.enter(caller, Role::local);  // The answer needs MPI.
    int target = neighbours_.stranger_at(last_two[0]);
    if (target < 0) target = neighbours_.stranger_at(last_two[1]);
    Gate::leave(caller, Role::local);
    if (target >= 0) add_place(name, target, &unknown, now - begin);
  }
}

// This thread's stack is the waiting end, or the absent one if that is null.
void Recorder::add_place(const char* call, int absent_rank, const Stack* absent_until,
                         Duration time) {
  const std::lock_guard lock{mutex_};
  const Stack here = take_stack(record_);
  const Duration now = time_of_day();
  Record::Place made{{},
                     absent_rank,
                     absent_until != nullptr ? here : Stack{},
                     absent_until != nullptr ? *absent_until : here,
                     {},
                     now - time,
                     now};
  std::strncpy(made.call.data(), call, made.call.size() - 1);
  auto* place = std::ranges::find_if(record_.places, [&](const Record::Place& each) {
    return each.absent_rank == absent_rank && each.waiting_at == made.waiting_at &&
           each.absent_until == made.absent_until && each.call == made.call;
  });
  ++record_.version;
  // In a full table the least gives way. Its time still counts as unserved.
  if (place == record_.places.end()) {
    *(place = std::ranges::min_element(record_.places, {}, &Record::Place::time)) = made;
  }
  place->time += time;
  place->last = now;
  ++record_.version;
}

}  // namespace overlap::progress
