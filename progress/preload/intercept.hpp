// What every wrapper does: pass nested calls through, take the gate, keep time, apply a rule.
#pragma once

#include <type_traits>
#include <utility>

#include "progress/preload/mpi_library.hpp"
#include "progress/preload/traffic.hpp"

namespace overlap::preload {

using progress::WaitKind;

struct ThreadState {
  // Inside a Call, or the progress thread; see is_nested().
  bool nested;
  // The thread that initialised MPI, if the gate has Entry::baton.
  bool has_baton;
  // The same, and calls are not timed (see quick_lane.hpp).
  bool quick;
  // The last datatype whose size was asked. A stale entry only misjudges the work.
  MPI_Datatype type;
  int type_bytes;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread{};

struct Layer {
  // Set from MPI_Init to MPI_Finalize, which MPI orders against all calls that use what it points
  // to; cleared in the child of a fork.
  std::atomic<Traffic*> traffic{nullptr};
  bool timed = false;
};
inline constinit Layer layer;

// Marks the calling thread as nested while it lives.
class Nested {
 public:
  Nested() : was_{std::exchange(this_thread.nested, true)} {}
  ~Nested() { this_thread.nested = was_; }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

 private:
  bool was_;
};

// MPI-IO, other tools and callbacks all re-enter. The quick lane leaves its mark only in the gate.
inline bool is_nested(const Traffic& traffic) {
  return this_thread.nested ||
         (this_thread.quick &&
          progress::Activity::inside(traffic.gate.bell().activity.load(std::memory_order_relaxed)));
}

template <WaitKind kind>
inline constexpr std::uint64_t kActivity = progress::Activity::kInside +
                                           (kind == WaitKind::local || kind == WaitKind::rma
                                                ? 0
                                                : progress::Activity::kDriving);

template <WaitKind kind>
class Call {
 public:
  [[gnu::always_inline]] Call(Traffic& traffic, const Symbol& symbol)
      : traffic_{traffic}, symbol_{symbol} {
    this_thread.nested = true;
    if (kTimed && layer.timed) [[unlikely]] {
      begin_ = Clock::now();
    }
    if (this_thread.has_baton) [[likely]] {
      traffic.gate.enter_with_baton(kActivity<kind>);
    } else {
      traffic.enter_shared(kActivity<kind>);
    }
  }
  [[gnu::always_inline]] ~Call() {
    if (kTimed && layer.timed) [[unlikely]] {
      record(traffic_, symbol_, begin_);
    }
    if (this_thread.has_baton) [[likely]] {
      traffic_.gate.leave_with_baton(kActivity<kind>);
      traffic_.serve_newcomers();
    } else {
      traffic_.leave_shared(kActivity<kind>);
    }
    this_thread.nested = false;
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

 private:
  static constexpr bool kTimed = kind != WaitKind::local;

  // Static, so that the members can stay in registers.
  [[gnu::noinline]] static void record(Traffic& traffic, const Symbol& symbol,
                                       Clock::time_point begin) {
    const progress::Duration took = Clock::now() - begin;
    const std::lock_guard lock{traffic.guard};
    traffic.waits.add(kind, took, symbol.name());
  }

  Traffic& traffic_;
  const Symbol& symbol_;
  Clock::time_point begin_;
};

// The rule of calls that need no gate.
struct Harmless {};
// The base of rules that also apply to nested calls: a callback may complete the program's request.
struct Completion {};

// One copy serves a function's two names, and all other functions with its rule and signature.
template <WaitKind kind, class Rule, class Result, class... Arguments>
[[gnu::noinline]] Result intercept(Symbol& symbol, Arguments... arguments) {
  auto* const next = symbol.next<Result(Arguments...)>();
  if constexpr (!std::is_same_v<Rule, Harmless>) {
    Traffic* const traffic = layer.traffic.load(std::memory_order_relaxed);
    if (traffic != nullptr && !is_nested(*traffic)) [[likely]] {
      const Call<kind> call{*traffic, symbol};
      return Rule::apply(
          *traffic, [=] { return next(arguments...); }, arguments...);
    }
    if constexpr (std::is_base_of_v<Completion, Rule>) {
      if (traffic != nullptr) {
        return Rule::apply(
            *traffic, [=] { return next(arguments...); }, arguments...);
      }
    }
  }
  return next(arguments...);
}

}  // namespace overlap::preload
