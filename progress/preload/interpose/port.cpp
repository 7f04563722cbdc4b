// This library's side of progress/loader/port.hpp.
#include "progress/loader/port.hpp"

#include <cstring>

#include "progress/loader/library.hpp"
#include "progress/preload/interpose/bypass.hpp"
#include "progress/preload/interpose/hooks.hpp"
#include "progress/preload/interpose/lifecycle.hpp"
#include "progress/preload/interpose/wrappers.hpp"

const overlap::loader::Port* progress_private_port(const char* revision) {
  using namespace overlap;
  static constexpr loader::Port kPort{.abi = OVERLAP_ABI,
                                      .connect =
                                          [](loader::Front& front) {
                                            loader::front = &front;
                                            preload::resolve_hooks();
                                          },
                                      .find = preload::find_wrapper,
                                      .before_lookup = preload::before_lookup,
                                      .before_load = preload::before_load,
                                      .hide_missing_calls = preload::hide_missing_calls,
                                      .explain = preload::explain_idleness,
                                      .use_wrappers = preload::use_wrappers};
  return std::strcmp(revision, loader::kPortRevision) == 0 ? &kPort : nullptr;
}
