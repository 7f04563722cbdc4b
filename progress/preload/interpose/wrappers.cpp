// Defines MPI's functions, from the list that generate.cmake makes of its header. They are local to
// this library: the program reaches them through the front, and our own code calls them directly.
#include "progress/preload/interpose/wrappers.hpp"

#include <regex.h>

#include <cstring>

#include "progress/preload/interpose/hooks.hpp"
#include "progress/preload/interpose/rules_callbacks.hpp"
#include "progress/preload/interpose/rules_files.hpp"
#include "progress/preload/interpose/rules_messages.hpp"
#include "progress/preload/interpose/rules_requests.hpp"
#include "progress/preload/interpose/rules_rma.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace overlap::preload {

template <class Function>
struct Signature;
template <class R, class... Parameters>
struct Signature<R(Parameters...)> {
  using Result = R;
  using List = std::tuple<Parameters...>;
};
template <class Function, int position>
using Parameter = std::tuple_element_t<position, typename Signature<Function>::List>;

}  // namespace overlap::preload

using namespace overlap::preload;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, types and parameter lists.
#define OVERLAP_UNWRAP(...) __VA_ARGS__
#define OVERLAP_DEFINE(name, Result, kind, rule, parameters, ...)                      \
  extern "C" Result(name) parameters {                                                 \
    static constinit Symbol symbol{#name};                                             \
    return dispatch<WaitKind::kind, OVERLAP_UNWRAP rule, Result>(symbol __VA_OPT__(, ) \
                                                                     __VA_ARGS__);     \
  }
// Fortran bindings call PMPI_ names directly. Each name goes on to the next definition of itself,
// so that a profiler which is loaded later still sees the call.
#define OVERLAP_WRAP(name, always, ...)                  \
  using name##_t = Signature<decltype(P##name)>::Result; \
  OVERLAP_DEFINE(name, name##_t, __VA_ARGS__)            \
  OVERLAP_DEFINE(P##name, name##_t, __VA_ARGS__)
#define OVERLAP_BY_HAND(name)
#include "wrappers.inc"

#undef OVERLAP_WRAP
#undef OVERLAP_BY_HAND
#define OVERLAP_WRAP(name, always, ...)           \
  {#name, reinterpret_cast<void*>(name), always}, \
      {"P" #name, reinterpret_cast<void*>(P##name), always},
#define OVERLAP_BY_HAND(name) OVERLAP_WRAP(name, true)
// NOLINTEND(bugprone-macro-parentheses)

namespace overlap::preload {

const loader::Wrapper* find_wrapper(const char* name) {
  static const loader::Wrapper kAll[]{
#include "wrappers.inc"
  };
  for (const std::span<const loader::Wrapper> table :
       {hooks(), std::span{+kAll, std::size(kAll)}}) {
    for (const loader::Wrapper& wrapper : table) {
      if (std::strcmp(wrapper.name, name) == 0) return &wrapper;
    }
  }
  return nullptr;
}

bool needs_gate(const char* name) {
  static const regex_t* const kUngated = [] {
    auto* pattern = new regex_t;
    // Names in capitals are variables and predefined callbacks.
    regcomp(pattern, "^P?MPIX?_([^[:lower:]]*|" OVERLAP_UNGATED ")$", REG_EXTENDED | REG_NOSUB);
    return pattern;
  }();
  return regexec(kUngated, name, 0, nullptr, 0) != 0;
}

}  // namespace overlap::preload
