// The two ways through a wrapper.
//
// The full path passes nested calls through, takes the gate, keeps time and applies a rule. The
// fast path only takes the gate. It is for the calls that programs make millions of times, with
// arguments that leave the rule nothing to do. Stores cost most there, since they queue behind
// MPI's own cache misses. So it is compiled into the wrapper, where the arguments stay in their
// registers, and whatever is unusual takes the full path before the call has had any effect.
#pragma once

#include <type_traits>

#include "progress/wake/descriptors.hpp"
#include "progress/wrappers/handlers.hpp"

namespace overlap::progress {

// One of the MPI's functions.
struct MpiFunction {
  const char* name = nullptr;
  void* address = nullptr;  // Set before the program can reach the wrapper.
  bool always = false;      // What its rule records must stay true while the others are bypassed.
};

// The base of rules whose apply() gets the MPI's function, and no tracker or gate.
struct Ungated {};
struct Harmless : Ungated {
  static auto apply(auto* function, auto... arguments) { return function(arguments...); }
};
// The base of rules that apply to all nested calls: a callback may complete the program's request.
// Another rule applies to a callback's call if its matters_in_callback(tracker, arguments...)
// holds.
struct Completion {};
struct Plain {
  static auto apply(Tracker&, auto call, auto...) { return call(); }
};

// Any thread may make these calls while another is inside MPI, at any thread level.
struct AtAnyTime : Plain {};

template <WaitKind kind>
class FullPath {
 public:
  [[gnu::always_inline]] FullPath(Tracker& tracker, const MpiFunction& function)
      : tracker_{tracker}, function_{function} {
    if (wrappers.has_deferred.load(std::memory_order_relaxed)) [[unlikely]] {
      run_deferred_handlers();
    }
    this_thread.on_full_path = true;
    if (kind == WaitKind::io) this_thread.in_file_call = true;
    if (kTimed && wrappers.timed) [[unlikely]] {
      begin_ = Clock::now();
      Descriptors::noting = true;
      if (kind == WaitKind::wait && wrappers.observes && tracker.sleeper.heard_nothing()) {
        this_thread.wait_began = begin_;
      }
    }
    tracker.gate.enter();
    // A test or a flush leaves nothing new for the thread to compute.
    if (kind != WaitKind::test && kind != WaitKind::rma_sync) tracker.rank_state.capture();
    if (kTimed && kind != WaitKind::rma) {
      tracker.sleeper.note_return();
      if (kind != WaitKind::test) tracker.sleeper.note_blocked();
      if (!wrappers.sees_turns) bump(tracker.gate.bell().turns);
    }
  }
  [[gnu::always_inline]] ~FullPath() {
    if (kTimed && wrappers.timed) [[unlikely]] {
      record(tracker_, function_, begin_);
    }
    tracker_.gate.leave();
    this_thread.on_full_path = this_thread.awaits = false;
    if (kind == WaitKind::io) this_thread.in_file_call = false;
    tracker_.sleeper.after_call();
  }
  FullPath(const FullPath&) = delete;
  FullPath& operator=(const FullPath&) = delete;

 private:
  static constexpr bool kTimed = kind != WaitKind::local;

  // Static, so that the members can stay in registers.
  [[gnu::noinline]] static void record(Tracker& tracker, const MpiFunction& function,
                                       Clock::time_point begin) {
    const Duration took = Clock::now() - begin;
    Descriptors::noting = false;
    this_thread.wait_began = {};
    if (wrappers.observes) tracker.sleeper.note_leaving();
    const std::lock_guard lock{tracker.mutex};
    tracker.waits.add(kind, took, function.name);
  }

  Tracker& tracker_;
  const MpiFunction& function_;
  Clock::time_point begin_;
};

// The same, in one copy for the hundreds of calls that are too slow to gain from one each.
template <WaitKind kind>
struct SharedFullPath : FullPath<kind> {
  [[gnu::noinline]] SharedFullPath(Tracker& tracker, const MpiFunction& function)
      : FullPath<kind>{tracker, function} {}
  [[gnu::noinline]] ~SharedFullPath() = default;
};

// One copy serves all functions with the same rule and signature.
template <WaitKind kind, class Rule, class Result, class... Arguments>
[[gnu::noinline]] Result take_full_path(const MpiFunction& function, Arguments... arguments) {
  auto* const real = reinterpret_cast<Result (*)(Arguments...)>(function.address);
  Tracker* const tracker =
      (function.always ? wrappers.tracker : wrappers.in_use).load(std::memory_order_relaxed);
  if (tracker == nullptr) return real(arguments...);
  const auto call = [=] { return real(arguments...); };
  if constexpr (kind == WaitKind::local && std::is_base_of_v<Plain, Rule>) {
    // The gate's plain stores are for one thread at a time.
    if ((std::is_same_v<Rule, AtAnyTime> || !this_thread.initialized_mpi) &&
        !this_thread.on_full_path) {
      tracker->gate.hold();
      this_thread.on_full_path = this_thread.holds_gate = true;
      const Result result = call();
      this_thread.on_full_path = this_thread.holds_gate = false;
      tracker->sleeper.release();
      return result;
    }
  }
  if (is_nested(*tracker)) [[unlikely]] {
    bool applies = std::is_base_of_v<Completion, Rule>;
    if constexpr (requires { Rule::matters_in_callback(*tracker, arguments...); }) {
      applies = !this_thread.beside_gate && !this_thread.in_file_call &&
                Rule::matters_in_callback(*tracker, arguments...);
    }
    return applies ? Rule::apply(*tracker, call, arguments...) : call();
  }
  constexpr bool kShared =
      kind == WaitKind::collective || kind == WaitKind::io || kind == WaitKind::local;
  const std::conditional_t<kShared, SharedFullPath<kind>, FullPath<kind>> path{*tracker, function};
  return Rule::apply(*tracker, call, arguments...);
}

// A rule has a fast path if it defines is_fast(tracker, arguments...). That runs before the gate is
// taken, so it must not call MPI, nor read what the progress thread writes.
template <WaitKind kind, class Rule, class Result, class... Arguments>
[[gnu::always_inline]] inline Result dispatch(const MpiFunction& function, Arguments... arguments) {
  auto* const real = reinterpret_cast<Result (*)(Arguments...)>(function.address);
  if constexpr (requires { Rule::adjust(arguments...); }) Rule::adjust(arguments...);
  if constexpr (std::is_base_of_v<Ungated, Rule>) {
    return Rule::apply(real, arguments...);
  } else {
    if constexpr (requires(Tracker & tracker) { Rule::is_fast(tracker, arguments...); }) {
      Tracker* const tracker = wrappers.fast.load(std::memory_order_relaxed);
      if (tracker != nullptr && !this_thread.on_full_path &&
          Rule::is_fast(*tracker, arguments...) && tracker->gate.try_enter_plain()) [[likely]] {
        // Even a small message may be in a GPU's memory.
        if (kind == WaitKind::local) tracker->rank_state.capture_gpus();
        const Result result = real(arguments...);
        tracker->gate.leave_plain();
        tracker->sleeper.after_call();
        return result;
      }
    }
    return take_full_path<kind, Rule, Result>(function, arguments...);
  }
}

}  // namespace overlap::progress
