// Defines MPI's functions, from the list that generate.cmake makes of its header.
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "progress/preload/quick_lane.hpp"
#include "progress/preload/rules_messages.hpp"
#include "progress/preload/rules_requests.hpp"
#include "progress/preload/rules_rma.hpp"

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

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, types and parameter lists.
#define OVERLAP_UNWRAP(...) __VA_ARGS__
#define OVERLAP_DEFINE(name, Result, kind, rule, parameters, ...)                      \
  extern "C" [[gnu::visibility("default")]] Result(name) parameters {                  \
    static constinit Symbol symbol{#name};                                             \
    return dispatch<WaitKind::kind, OVERLAP_UNWRAP rule, Result>(symbol __VA_OPT__(, ) \
                                                                     __VA_ARGS__);     \
  }
// Fortran bindings call PMPI_ names directly. Each name goes on to the next definition of itself,
// so that a profiler which is loaded later still sees the call.
#define OVERLAP_WRAP(name, ...)                          \
  using name##_t = Signature<decltype(P##name)>::Result; \
  OVERLAP_DEFINE(name, name##_t, __VA_ARGS__)            \
  OVERLAP_DEFINE(P##name, name##_t, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace overlap::preload

using namespace overlap::preload;

#include "wrappers.inc"
