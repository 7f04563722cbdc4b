// Defines MPI's functions, from the list that generate.cmake makes of its header. They are local to
// this library: the program reaches them through the MPI's own symbols, and our code directly.
#include "progress/wrappers/wrappers.hpp"

#include <regex.h>

#include <cerrno>
#include <unordered_map>

#include "progress/loader/patch.hpp"
#include "progress/wrappers/rules_callbacks.hpp"
#include "progress/wrappers/rules_lifecycle.hpp"
#include "progress/wrappers/rules_requests.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace overlap::progress {

template <class Function>
struct Signature;
template <class R, class... Parameters>
struct Signature<R(Parameters...)> {
  using Result = R;
  using List = std::tuple<Parameters...>;
};
template <class Function, int position>
using Parameter = std::tuple_element_t<position, typename Signature<Function>::List>;

}  // namespace overlap::progress

using namespace overlap::progress;

// One wrapper serves both names. A profiler defines the first, and comes here through the second.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, types and parameter lists.
#define OVERLAP_UNWRAP(...) __VA_ARGS__
#define OVERLAP_WRAP(name, kind, rule, parameters, ...)                                       \
  static constinit MpiFunction real_##name{#name, CallKind::kind,                             \
                                           role_of<OVERLAP_UNWRAP rule>(CallKind::kind)};     \
  using name##_t = Signature<decltype(P##name)>::Result;                                      \
  extern "C" name##_t(P##name) parameters {                                                   \
    return dispatch<CallKind::kind, OVERLAP_UNWRAP rule, name##_t>(real_##name __VA_OPT__(, ) \
                                                                       __VA_ARGS__);          \
  }
#include "wrappers.inc"
#undef OVERLAP_WRAP
#define OVERLAP_WRAP(name, kind, rule, ...) \
  {&real_##name, reinterpret_cast<void*>(P##name), std::is_same_v<OVERLAP_UNWRAP rule, Harmless>},
// NOLINTEND(bugprone-macro-parentheses)

namespace overlap::progress {
namespace {

struct Wrapper {
  MpiFunction* real;
  void* own;
  bool harmless;
};

}  // namespace

std::string wrap_mpi(const loader::Object& mpi) {
  static const Wrapper kWrappers[]{
#include "wrappers.inc"
  };
  std::unordered_map<std::string_view, const Wrapper*> by_name;
  for (const Wrapper& wrapper : kWrappers) {
    by_name[wrapper.real->name] = &wrapper;
    wrapper.real->address = mpi.find((std::string{"P"} + wrapper.real->name).c_str());
    if (wrapper.real->address == nullptr) wrapper.real->address = mpi.find(wrapper.real->name);
  }
  // Names in capitals are predefined callbacks, whose addresses the MPI compares.
  regex_t ungated;
  regcomp(&ungated, "^MPIX?_([^[:lower:]]*|.*_(fn|FN).*|" OVERLAP_UNGATED ")$",
          REG_EXTENDED | REG_NOSUB);
  bool complete = true;
  const bool written = loader::redefine(mpi, [&](const char* symbol, void* address) -> void* {
    const std::string_view name = symbol + (symbol[0] == 'P' ? 1 : 0);
    if (!name.starts_with("MPI_") && !name.starts_with("MPIX_")) return nullptr;
    if (const auto known = by_name.find(name); known != by_name.end()) {
      return known->second->harmless ? nullptr : known->second->own;
    }
    if (regexec(&ungated, name.data(), 0, nullptr, 0) == 0) return nullptr;
    void* const own = wrap_newer_function(name.data(), address);
    complete &= own != nullptr;
    return own;
  });
  const int error = errno;
  regfree(&ungated);
  if (!written) {
    return std::string{"the system does not let it wrap MPI's calls (mprotect: "} +
           std::strerror(error) + ")";
  }
  return complete ? "" : "this MPI is much newer than the one that it was built with";
}

int real_init_thread(int* argc, char*** argv, int level, int* provided) {
  return reinterpret_cast<decltype(PMPI_Init_thread)*>(real_MPI_Init_thread.address)(
      argc, argv, level, provided);
}

bool wraps_wrappers(const loader::Object& mpi) { return !mpi.contains(real_MPI_Init.address); }

}  // namespace overlap::progress
