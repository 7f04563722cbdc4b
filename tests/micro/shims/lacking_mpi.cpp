// For LD_PRELOAD: an MPI in which no persistent allreduce can be found.
#include <dlfcn.h>

#include <string_view>

// RTLD_NEXT means "after the caller", so the real one must be reached by a tail call.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  using Lookup = void*(void*, const char*) noexcept;
  static auto* const real = reinterpret_cast<Lookup*>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
  if (std::string_view{name}.ends_with("_Allreduce_init")) return nullptr;
  return real(handle, name);
}
