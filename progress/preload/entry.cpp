// libprogress_preload. It defines no MPI name, and only loads the libprogress for each MPI that
// appears in the process. Shells and launchers load it too, so it needs nothing but the C library.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "progress/loader/object.hpp"
#include "progress/loader/port.hpp"

namespace overlap::preload {
namespace {

using loader::Object;
using loader::Port;

constexpr const char* kLinkedName = "libprogress.so.0";

struct Abi {
  const char* name;
  bool tried = false;
  const Port* port = nullptr;
};

// The dynamic linker runs one initialiser at a time, so these need no lock.
constinit Abi abis[]{{"mpich"}, {"openmpi"}, {"standard"}, {"unknown"}};
constinit unsigned long long objects_seen = 0;
constinit bool looking = false;
constinit char why_not[PATH_MAX]{};
// Set once, before any thread can look for this library among the loaded ones.
constinit std::atomic<bool> started{false};

const Port* port_of(void* library) {
  auto* open = reinterpret_cast<decltype(progress_private_port)*>(
      library != nullptr ? dlsym(library, "progress_private_port") : nullptr);
  return open != nullptr ? open(loader::kPortRevision) : nullptr;
}

const Port* load_beside_us(const char* abi) {
  Dl_info self{};
  dladdr(&looking, &self);
  const char* slash = std::strrchr(self.dli_fname, '/');
  const auto folder = slash != nullptr ? static_cast<int>(slash + 1 - self.dli_fname) : 0;
  char path[PATH_MAX];
  if (std::strcmp(abi, OVERLAP_OWN_ABI) == 0) {
    std::snprintf(path, sizeof path, "%.*s%s", folder, self.dli_fname, kLinkedName);
  } else {
    std::snprintf(path, sizeof path, "%.*soverlap/libprogress-%s.so", folder, self.dli_fname, abi);
  }
  return port_of(dlopen(path, RTLD_NOW));
}

// Null, with `why_not` set, if there is no library for it.
const Port* load_for(const char* abi) {
  // If the program is linked to libprogress, that copy serves, so that both share one state.
  void* const linked = dlopen(kLinkedName, RTLD_NOW | RTLD_NOLOAD);
  const Port* port = port_of(linked);
  if (linked != nullptr && port == nullptr) {
    std::snprintf(why_not, sizeof why_not,
                  "the program has loaded the libprogress of another Overlap, so the preload does "
                  "nothing; use one installation");
    return nullptr;
  }
  if (port == nullptr || std::strcmp(port->abi, abi) != 0) port = load_beside_us(abi);
  if (port != nullptr) return port;
  if (std::strstr(OVERLAP_ABIS, abi) != nullptr) {
    const char* error = dlerror();
    std::snprintf(why_not, sizeof why_not,
                  "the program runs without progress: %s; install Overlap again",
                  error != nullptr ? error : "its libraries are of two versions");
  } else {
    std::snprintf(
        why_not, sizeof why_not,
        "the program runs without progress: its MPI has %s, which this Overlap, built "
        "for %s, lacks; -DOVERLAP_EXTRA_MPIS=<mpicc> adds MPICH's, Open MPI's or the standard one",
        loader::abi_title(abi), loader::abi_title(OVERLAP_OWN_ABI));
  }
  return nullptr;
}

void load_for_each_mpi() {
  const unsigned long long objects = loader::objects_ever_loaded();
  if (std::exchange(objects_seen, objects) == objects) return;
  if (!loader::find_object(loader::is_mpi)) return;
  for (Abi& abi : abis) {
    const auto has_it = [&](const Object& object) {
      const char* its = loader::abi_of(object);
      return its != nullptr && std::strcmp(its, abi.name) == 0;
    };
    if (abi.tried || !loader::find_object(has_it)) continue;
    abi = {abi.name, true, load_for(abi.name)};
    dlerror();  // The program must not read it.
  }
}

void before_constructors(const void* address) {
  // A library that does not need the C library may be initialised before it.
  if (looking || environ == nullptr) return;
  looking = true;
  const int programs_errno = errno;
  load_for_each_mpi();
  for (const Abi& abi : abis) {
    if (abi.port != nullptr) abi.port->before_constructors(address);
  }
  errno = programs_errno;
  looking = false;
}

[[gnu::constructor]] void start() {
  before_constructors(&looking);
  started = true;
}

[[gnu::destructor]] void explain_if_passed_by() {
  auto* ask = reinterpret_cast<int (*)(int*)>(loader::find_loaded("PMPI_Initialized"));
  int initialized = 0;
  if (ask == nullptr || ask(&initialized) != 0 || initialized == 0) return;
  for (const Abi& abi : abis) {
    if (abi.port != nullptr) return abi.port->explain(nullptr);
  }
  if (why_not[0] == '\0') return;  // A stand-in for MPI.
  // The build's own libprogress is linked to no MPI, so it can speak whatever the program's is.
  if (const Port* speaker = load_beside_us(OVERLAP_OWN_ABI)) return speaker->explain(why_not);
  std::fprintf(stderr, "libprogress: %s\n", why_not);
}

using Visit = int(dl_phdr_info*, std::size_t, void*);

// This runs before a sanitizer has started, and so calls nothing that it may have replaced.
int visit_all_but_us(dl_phdr_info* object, std::size_t size, void* data) {
  for (const Elf64_Phdr& segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
    const auto offset = reinterpret_cast<Elf64_Addr>(&looking) - object->dlpi_addr;
    if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz) return 0;
  }
  const auto& [visit, its_data] = *static_cast<std::pair<Visit*, void*>*>(data);
  return visit(object, size, its_data);
}

}  // namespace
}  // namespace overlap::preload

using namespace overlap::preload;

#pragma GCC visibility push(default)
extern "C" {

void progress_private_preload() {}

// Each shared object's _init calls this name if anything defines it: after the relocations of its
// dlopen, and before its constructors. So no MPI call can come first.
void __gmon_start__() { before_constructors(__builtin_return_address(0)); }

// AddressSanitizer refuses to start unless it is the first library in this list. It only needs to
// come before the C library, so we are left out until our constructor has run.
[[gnu::visibility("default")]] int dl_iterate_phdr(Visit* visit, void* data) {
  static constinit std::atomic<void*> kept{nullptr};  // Every writer stores the same value.
  if (kept.load() == nullptr) kept = dlsym(RTLD_NEXT, "dl_iterate_phdr");
  // If only another library needs this one, the C library comes before it.
  if (kept.load() == nullptr) kept = dlsym(RTLD_DEFAULT, "dl_iterate_phdr");
  auto* const next = reinterpret_cast<int (*)(Visit*, void*)>(kept.load());
  if (started.load()) return next(visit, data);
  std::pair<Visit*, void*> callers{visit, data};
  return next(visit_all_but_us, &callers);
}
}
#pragma GCC visibility pop
