// The two ways through a wrapper.
//
// The full path passes nested calls through, takes the gate, keeps time and applies a rule. The
// fast path is for the calls that programs make millions of times, from the thread that has the
// baton, with arguments that leave the rule almost nothing to do. Stores cost most there, since
// they queue behind MPI's own cache misses. So it is compiled into the wrapper, where the arguments
// stay in their registers, and whatever is unusual takes the full path before the call has had any
// effect.
#pragma once

#include <type_traits>

#include "progress/loader/library.hpp"
#include "progress/preload/interpose/layer.hpp"

namespace overlap::preload {

using loader::Symbol;
using progress::WaitKind;

// The rule of calls that need no gate.
struct Harmless {};
// The base of rules that also apply to nested calls: a callback may complete the program's request.
struct Completion {};

template <WaitKind kind>
inline constexpr std::uint64_t kActivity = progress::Activity::kInside +
                                           (kind == WaitKind::local ? 0
                                                                    : progress::Activity::kDriving);

// Does what had to wait for a call of the program's, and reopens the fast path if it may be.
void catch_up();

template <WaitKind kind>
class FullPath {
 public:
  [[gnu::always_inline]] FullPath(Traffic& traffic, const Symbol& symbol)
      : traffic_{traffic}, symbol_{symbol} {
    if (layer.behind.load(std::memory_order_relaxed)) [[unlikely]] {
      catch_up();
    }
    this_thread.nested = true;
    if (kTimed && layer.timed) [[unlikely]] {
      begin_ = Clock::now();
    }
    // A flush leaves nothing for the thread to compute.
    if (kind != WaitKind::rma_sync) layer.runtime->rank_state.capture();
    if (this_thread.has_baton) [[likely]] {
      traffic.gate.enter_with_baton(kActivity<kind>);
    } else {
      traffic.enter_shared(kActivity<kind>);
    }
    if (kTimed && layer.observing) [[unlikely]] {
      layer.runtime->unserved.settle(begin_);
      progress::Descriptors::listener = &layer.runtime->descriptors;
    }
    if (traffic.files.any()) [[unlikely]] {
      kMayBlock ? traffic.files.before_blocking_call() : traffic.files.advance(true);
    }
  }
  [[gnu::always_inline]] ~FullPath() {
    if (kTimed && layer.timed) [[unlikely]] {
      record(traffic_, symbol_, begin_);
    }
    if (this_thread.has_baton) [[likely]] {
      traffic_.leave_with_baton(kActivity<kind>);
    } else {
      traffic_.leave_shared(kActivity<kind>);
    }
    this_thread.nested = false;
  }
  FullPath(const FullPath&) = delete;
  FullPath& operator=(const FullPath&) = delete;

 private:
  static constexpr bool kTimed = kind != WaitKind::local;
  static constexpr bool kMayBlock = kTimed && kind != WaitKind::test;

  // Static, so that the members can stay in registers.
  [[gnu::noinline]] static void record(Traffic& traffic, const Symbol& symbol,
                                       Clock::time_point begin) {
    const progress::Duration took = Clock::now() - begin;
    progress::Descriptors::listener = nullptr;
    const std::lock_guard lock{traffic.guard};
    traffic.waits.add(kind, took, symbol.name());
  }

  Traffic& traffic_;
  const Symbol& symbol_;
  Clock::time_point begin_;
};

// One copy serves a function's two names, and all other functions with its rule and signature.
template <WaitKind kind, class Rule, class Result, class... Arguments>
[[gnu::noinline]] Result take_full_path(Symbol& symbol, Arguments... arguments) {
  auto* const next = symbol.next<Result(Arguments...)>();
  if constexpr (!std::is_same_v<Rule, Harmless>) {
    Traffic* const traffic = layer.traffic.load(std::memory_order_relaxed);
    if (traffic != nullptr && !is_nested(traffic)) [[likely]] {
      const FullPath<kind> path{*traffic, symbol};
      if constexpr (requires { Rule::adjust(arguments...); }) Rule::adjust(arguments...);
      return Rule::apply(
          *traffic, [=] { return next(arguments...); }, arguments...);
    }
    if constexpr (std::is_base_of_v<Completion, Rule>) {
      if (traffic != nullptr && !FileRequests::advancing) {
        return Rule::apply(
            *traffic, [=] { return next(arguments...); }, arguments...);
      }
    }
  }
  return next(arguments...);
}

// A destructor, because an error handler may throw through MPI.
template <WaitKind kind>
struct FastPathExit {
  [[gnu::always_inline]] ~FastPathExit() {
    if (traffic.gate.leave_with_baton(kActivity<kind>)) [[unlikely]] {
      const Nested nested;
      traffic.serve_newcomers();
    }
  }
  Traffic& traffic;
};

// A rule has a fast path if it defines is_fast(traffic, arguments...). That runs before the gate is
// taken, so it must not call MPI, nor write what the progress thread reads. If something remains to
// be done around the call, the rule also defines apply_fast(), in the form of apply().
template <WaitKind kind, class Rule, class Result, class... Arguments>
[[gnu::always_inline]] inline Result dispatch(Symbol& symbol, Arguments... arguments) {
  if constexpr (requires(Traffic & traffic) { Rule::is_fast(traffic, arguments...); }) {
    auto* const next = symbol.next_if_known<Result(Arguments...)>();
    Traffic* const traffic = layer.traffic.load(std::memory_order_relaxed);
    if (layer.fast_thread.load(std::memory_order_relaxed) == &this_thread && next != nullptr &&
        Rule::is_fast(*traffic, arguments...) &&
        traffic->gate.try_enter_with_baton(kActivity<kind>)) [[likely]] {
      const FastPathExit<kind> on_return{*traffic};
      const auto call = [=] { return next(arguments...); };
      if constexpr (requires { Rule::apply_fast(*traffic, call, arguments...); }) {
        return Rule::apply_fast(*traffic, call, arguments...);
      } else {
        return call();
      }
    }
  }
  return take_full_path<kind, Rule, Result>(symbol, arguments...);
}

}  // namespace overlap::preload
