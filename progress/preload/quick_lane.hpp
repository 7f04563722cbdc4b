// The short way through a wrapper, for the calls that programs make millions of times.
//
// It is for the thread that has the baton, and for arguments that leave a rule almost nothing to
// do. Stores cost most here, since they queue behind MPI's own cache misses. So the lane is
// compiled into the exported function, where the arguments stay in their registers, and whatever is
// unusual goes to intercept() before the call has had any effect.
#pragma once

#include "progress/preload/intercept.hpp"

namespace overlap::preload {

// A rule joins by defining is_quick(traffic, arguments...). That runs before the gate is taken, so
// it must not call MPI, nor write what the progress thread reads. If something remains to be done
// around the call, the rule also defines apply_quickly(), in the form of apply().
template <class Rule, class... Arguments>
concept HasQuickLane = requires(Traffic& traffic, Arguments... arguments) {
  Rule::is_quick(traffic, arguments...);
};

// A destructor, because an error handler may throw through MPI.
template <WaitKind kind>
struct QuickExit {
  [[gnu::always_inline]] ~QuickExit() {
    traffic.gate.leave_with_baton(kActivity<kind>);
    traffic.serve_newcomers();
  }
  Traffic& traffic;
};

template <WaitKind kind, class Rule, class Result, class... Arguments>
[[gnu::always_inline]] inline Result dispatch(Symbol& symbol, Arguments... arguments) {
  if constexpr (HasQuickLane<Rule, Arguments...>) {
    auto* const next = symbol.next_if_known<Result(Arguments...)>();
    Traffic* const traffic = layer.traffic.load(std::memory_order_relaxed);
    if (this_thread.quick && next != nullptr && traffic != nullptr &&
        Rule::is_quick(*traffic, arguments...) &&
        traffic->gate.try_enter_with_baton(kActivity<kind>)) [[likely]] {
      const QuickExit<kind> on_return{*traffic};
      const auto call = [=] { return next(arguments...); };
      if constexpr (requires { Rule::apply_quickly(*traffic, call, arguments...); }) {
        return Rule::apply_quickly(*traffic, call, arguments...);
      } else {
        return call();
      }
    }
  }
  return intercept<kind, Rule, Result>(symbol, arguments...);
}

}  // namespace overlap::preload
