// The two ways through a wrapper.
//
// The fast path takes the gate, counts the call and notes whom it names. It is compiled into the
// wrapper, where the arguments stay in their registers, and whatever is unusual takes the full path
// before the call has had any effect. That one passes nested calls through, waits for the thread,
// keeps time, and tracks what must be tracked.
#pragma once

#include <type_traits>

#include "progress/wake/engine.hpp"
#include "progress/wrappers/state.hpp"

namespace overlap::progress {

// One of the MPI's functions.
struct MpiFunction {
  const char* name = nullptr;
  CallKind kind = CallKind::local;
  Role role = Role::local;
  void* address = nullptr;  // Set before the program can reach the wrapper.
};

// A rule is what a wrapper does around one family of MPI calls; rules.cmake assigns them. Each of
// these gets the call's arguments, and a rule replaces those that it needs.
struct Plain {
  // Whether the fast path will do. It runs outside the gate, and must not call MPI.
  static constexpr bool is_usual(auto...) { return false; }
  // On both paths.
  [[gnu::always_inline]] static auto apply(Caller&, auto call, auto...) { return call(); }
  // On the full path, around that.
  static auto track(Rank&, auto call, auto...) { return call(); }
  // Whether track() is also for a call that a callback of the program's makes.
  static constexpr bool matters_in_callback(auto...) { return false; }
};
// The base of rules whose pass() gets the MPI's function, and no gate.
struct Ungated {};
struct Harmless : Ungated {
  static auto pass(auto* function, auto... arguments) { return function(arguments...); }
};

template <class Rule>
constexpr Role role_of(CallKind kind) {
  if constexpr (requires { Rule::kRole; }) return Rule::kRole;
  constexpr std::array kByKind{Role::partner, Role::partner,  Role::partner,
                               Role::test,    Role::everyone, Role::access,
                               Role::target,  Role::local,    Role::local};
  return kByKind[static_cast<std::size_t>(kind)];
}

// Null for a call that MPI-IO, a callback or our own code makes.
Caller* begin_call(Rank& rank, const MpiFunction& function);
// After a call of either path has left the gate.
void finish_call(const MpiFunction& function);

// A loop of tests is a wait too, whether or not they show in the engine.
void check_tests();
[[gnu::always_inline]] inline void count_test() {
  if (--this_thread.until_test_check <= 0) [[unlikely]] {
    check_tests();
  }
}

template <class Result>
[[gnu::noinline]] Result finished(const MpiFunction& function, Result result) {
  finish_call(function);
  return result;
}

// One copy serves all functions with the same rule and signature.
template <class Rule, class Result, class... Arguments>
[[gnu::noinline]] Result take_full_path(const MpiFunction& function, Arguments... arguments) {
  const auto call = [=, real = reinterpret_cast<Result (*)(Arguments...)>(function.address)] {
    return real(arguments...);
  };
  Rank* const rank = wrappers.rank.load(kRelaxed);
  if (rank == nullptr) return call();
  Caller* const caller = begin_call(*rank, function);
  if (caller == nullptr && !Rule::matters_in_callback(arguments...)) return call();
  const auto apply = [&] { return caller ? Rule::apply(*caller, call, arguments...) : call(); };
  const Result result = Rule::track(*rank, apply, arguments...);
  if (caller == nullptr) return result;
  if (function.role == Role::test) count_test();
  Gate::leave(*caller, function.role);
  return finished(function, result);
}

template <CallKind kind, class Rule, class Result, class... Arguments>
[[gnu::always_inline]] inline Result dispatch(const MpiFunction& function, Arguments... arguments) {
  using Function = Result(Arguments...);
  if constexpr (requires { Rule::adjust(arguments...); }) Rule::adjust(arguments...);
  if constexpr (std::is_base_of_v<Ungated, Rule>) {
    return Rule::pass(reinterpret_cast<Function*>(function.address), arguments...);
  } else {
    constexpr Role kRole = role_of<Rule>(kind);
    constexpr auto kKind = static_cast<std::size_t>(kind);
    Caller* const caller = this_thread.caller;
    if (caller == nullptr || !Rule::is_usual(arguments...)) [[unlikely]] {
      return take_full_path<Rule, Result>(function, arguments...);
    }
    const Call before = caller->now();
    std::uint32_t until_sample = UINT32_MAX;
    if constexpr (kKind < kTimedKinds) until_sample = caller->until_sample[kKind].load(kRelaxed);
    if (before.inside() || until_sample <= 1 ||
        !Gate::try_enter(*wrappers.bell, *caller, before, kRole)) [[unlikely]] {
      return take_full_path<Rule, Result>(function, arguments...);
    }
    if constexpr (kKind < kTimedKinds)
      caller->until_sample[kKind].store(until_sample - 1, kRelaxed);
    const auto call = [&] { return reinterpret_cast<Function*>(function.address)(arguments...); };
    const Result result = Rule::apply(*caller, call, arguments...);
    if (kRole == Role::test) count_test();
    Gate::leave(*this_thread.caller, kRole);
    if ((this_thread.unfinished | (wrappers.bell->attention.load(kRelaxed) & Bell::kOnLeave)) != 0)
        [[unlikely]] {
      return finished(function, result);
    }
    return result;
  }
}

}  // namespace overlap::progress
