// The exported functions whose meaning depends on who calls them. Each must end in a jump, not a
// call, so that the real one sees the program's return address: this file is always optimised.
#include <gnu/lib-names.h>
#include <sys/auxv.h>

#include <initializer_list>

#include "progress/loader/abi.hpp"
#include "progress/preload/front/front.hpp"

namespace overlap::front {
namespace {

using Lookup = void*(void*, const char*);

// This may run before the C library's string functions can: a sanitizer looks those up with dlsym.
bool starts_with(const char* text, const char* start) {
  while (*start != '\0' && *text == *start) ++text, ++start;
  return *start == '\0';
}

// Every writer stores the same value.
constinit std::atomic<Lookup*> kept_dlsym{nullptr};
constinit std::atomic<void*> kept_dlopen{nullptr};

[[gnu::noinline]] Lookup* next_dlsym() {
  if (Lookup* kept = kept_dlsym.load()) return kept;
  // It has the version of the first glibc on its processor, and since 2.34 that one too.
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (auto* real = reinterpret_cast<Lookup*>(dlvsym(RTLD_NEXT, "dlsym", version))) {
      return kept_dlsym = reinterpret_cast<Lookup*>(real(RTLD_NEXT, "dlsym"));
    }
  }
  __builtin_trap();
}

bool is_ours(const void* address) {
  return loader::same_home(address, &shared) ||
         starts_with(loader::file_name(loader::home_of(address).dli_fname), "libprogress");
}

// What RTLD_NEXT gives the program itself is ours. A tool defines the functions that it looks up,
// and runs inside our wrappers.
bool may_ask_for_next(const void* caller, const char* name) {
  const char* own_name = name + (name[0] == 'P' ? 1 : 0);
  return loader::same_home(caller, reinterpret_cast<void*>(getauxval(AT_PHDR))) ||
         loader::same_home(loader::find_from(loader::home_of(caller).dli_fname, own_name), caller);
}

// Returns the handle to look the function up with.
[[gnu::noinline]] void* before_lookup(void* handle, const char* name, const void* caller) {
  if (is_ours(caller)) return handle;
  void* const found = dlsym(handle, name);
  if (found == nullptr) return handle;
  const bool is_front = loader::same_home(found, &shared);
  // A library that looks for an MPI, or for a newer call, must not find one in us.
  if (is_front && shared.next(name) == nullptr) return dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  const loader::Port* port = choose();
  if (port == nullptr) return handle;
  const bool wrapped = is_front || (handle == RTLD_NEXT && may_ask_for_next(caller, name));
  if (!wrapped || port->find(name) == nullptr) port->before_lookup(name);
  return handle;
}

// Not inlined: a caller that lends the address of a local variable cannot end in a jump.
[[gnu::noinline]] void* ucx_function(const char* name, const void* caller) {
  const loader::Port* port = chosen();
  return port != nullptr ? port->find(name)->function : loader::in_ucx_of(caller, name);
}

[[gnu::noinline]] void* before_open(int flags, const void* caller) {
  if ((flags & RTLD_NOLOAD) == 0 && !is_ours(caller)) {
    int unknown = INT_MAX;
    int objects = 0;
    dl_iterate_phdr(
        [](dl_phdr_info*, std::size_t, void* count) { return ++*static_cast<int*>(count), 0; },
        &objects);
    shared.startup_objects.compare_exchange_strong(unknown, objects);
    const bool deep_bound = (flags & RTLD_DEEPBIND) != 0;
    if (const loader::Port* port = chosen()) {
      port->before_load(deep_bound);
    } else if (deep_bound) {
      shared.deep_bound = true;
    }
  }
  if (kept_dlopen.load() == nullptr) kept_dlopen = dlsym(RTLD_NEXT, "dlopen");
  return kept_dlopen.load();
}

template <class... Words>
[[gnu::always_inline]] inline Word forward_to_ucx(const char* name, const void* caller,
                                                  Words... words) {
  return reinterpret_cast<Word (*)(Words...)>(ucx_function(name, caller))(words...);
}

}  // namespace
}  // namespace overlap::front

using namespace overlap::front;

extern "C" {

[[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  const char* stem = name + (name[0] == 'P' ? 1 : 0);
  if (starts_with(stem, "MPI_") || starts_with(stem, "MPIX_")) {
    handle = before_lookup(handle, name, __builtin_return_address(0));
  }
  return reinterpret_cast<void* (*)(void*, const char*) noexcept>(next_dlsym())(handle, name);
}

[[gnu::visibility("default")]] void* dlopen(const char* path, int flags) noexcept {
  void* next = before_open(flags, __builtin_return_address(0));
  return reinterpret_cast<void* (*)(const char*, int) noexcept>(next)(path, flags);
}

[[gnu::visibility("default")]] Word ucp_init_version(Word a1, Word a2, Word a3, Word a4, Word a5) {
  return forward_to_ucx("ucp_init_version", __builtin_return_address(0), a1, a2, a3, a4, a5);
}

[[gnu::visibility("default")]] Word ucp_worker_create(Word a1, Word a2, Word a3) {
  return forward_to_ucx("ucp_worker_create", __builtin_return_address(0), a1, a2, a3);
}

[[gnu::visibility("default")]] Word ucp_worker_destroy(Word a1) {
  return forward_to_ucx("ucp_worker_destroy", __builtin_return_address(0), a1);
}
}
