#include "progress/preload/interpose/hooks.hpp"

#include <sys/epoll.h>

#include "progress/loader/library.hpp"
#include "progress/quirks/ucx.hpp"
#include "progress/thread/descriptors.hpp"

namespace overlap::preload {

// Under names of our own, since the C library's headers may define theirs inline.
#pragma GCC visibility push(default)
int poll_hook(pollfd* descriptors, nfds_t count, int timeout_ms) asm("poll");
int checked_poll_hook(pollfd* descriptors, nfds_t count, int timeout_ms,
                      std::size_t bytes) asm("__poll_chk");
int epoll_hook(int descriptor, epoll_event* events, int most, int timeout_ms) asm("epoll_wait");
int ucx_init_hook(unsigned major, unsigned minor, const void* parameters, const void* configuration,
                  void** context) asm("ucp_init_version");
int ucx_create_hook(void* context, const void* parameters, void** worker) asm("ucp_worker_create");
void ucx_destroy_hook(void* worker) asm("ucp_worker_destroy");
#pragma GCC visibility pop

namespace {

using progress::Descriptors;

using After = loader::Symbol::After;

template <After after>
struct Polls {
  static inline constinit loader::Symbol next_poll{"poll", after};
  static inline constinit loader::Symbol next_checked_poll{"__poll_chk", after};
  static inline constinit loader::Symbol next_epoll{"epoll_wait", after};

  static void resolve() {
    for (loader::Symbol* symbol : {&next_poll, &next_checked_poll, &next_epoll}) symbol->resolve();
  }

  static int poll(pollfd* descriptors, nfds_t count, int timeout_ms) {
    auto* const next = next_poll.next<decltype(poll_hook)>();
    if (Descriptors::listener == nullptr) return next(descriptors, count, timeout_ms);
    const int ready = next(descriptors, count, timeout_ms);
    if (ready >= 0) Descriptors::listener->note_poll({descriptors, count}, ready > 0);
    return ready;
  }

  static int checked_poll(pollfd* descriptors, nfds_t count, int timeout_ms, std::size_t bytes) {
    if (Descriptors::listener != nullptr && count <= bytes / sizeof *descriptors) {
      return poll(descriptors, count, timeout_ms);
    }
    return next_checked_poll.next<decltype(checked_poll_hook)>()(descriptors, count, timeout_ms,
                                                                 bytes);
  }

  static int epoll(int descriptor, epoll_event* events, int most, int timeout_ms) {
    auto* const next = next_epoll.next<decltype(epoll_hook)>();
    if (Descriptors::listener == nullptr) return next(descriptor, events, most, timeout_ms);
    const int ready = next(descriptor, events, most, timeout_ms);
    if (ready >= 0) Descriptors::listener->note_epoll(descriptor, ready > 0);
    return ready;
  }
};
using Exported = Polls<After::this_library>;
using ForFront = Polls<After::the_front>;

[[gnu::constructor]] void resolve_at_load() { Exported::resolve(); }

}  // namespace

int poll_hook(pollfd* descriptors, nfds_t count, int timeout_ms) {
  return Exported::poll(descriptors, count, timeout_ms);
}

int checked_poll_hook(pollfd* descriptors, nfds_t count, int timeout_ms, std::size_t bytes) {
  return Exported::checked_poll(descriptors, count, timeout_ms, bytes);
}

int epoll_hook(int descriptor, epoll_event* events, int most, int timeout_ms) {
  return Exported::epoll(descriptor, events, most, timeout_ms);
}

int ucx_init_hook(unsigned major, unsigned minor, const void* parameters, const void* configuration,
                  void** context) {
  return quirks::ucx::init(__builtin_return_address(0), major, minor, parameters, configuration,
                           context);
}

int ucx_create_hook(void* context, const void* parameters, void** worker) {
  return quirks::ucx::create_worker(__builtin_return_address(0), context, parameters, worker);
}

void ucx_destroy_hook(void* worker) {
  quirks::ucx::destroy_worker(__builtin_return_address(0), worker);
}

std::span<const loader::Wrapper> hooks() {
  static const loader::Wrapper kAll[]{
      {"poll", reinterpret_cast<void*>(ForFront::poll), false},
      {"__poll_chk", reinterpret_cast<void*>(ForFront::checked_poll), false},
      {"epoll_wait", reinterpret_cast<void*>(ForFront::epoll), false},
      {"ucp_init_version", reinterpret_cast<void*>(ucx_init_hook), true},
      {"ucp_worker_create", reinterpret_cast<void*>(ucx_create_hook), true},
      {"ucp_worker_destroy", reinterpret_cast<void*>(ucx_destroy_hook), true}};
  return kAll;
}

void resolve_hooks() { ForFront::resolve(); }

}  // namespace overlap::preload
