// Chooses the libprogress for the running MPI, and binds each entry to its wrapper.
#include <unistd.h>

#include <cstdlib>

#include "progress/loader/abi.hpp"
#include "progress/preload/front/front.hpp"

namespace overlap::front {
namespace {

using loader::Port;

constexpr const char* kLinkedName = "libprogress.so.0";

// Racing threads all make the same choice, so there is no lock, which could meet the loader's.
constinit std::atomic<const Port*> port{nullptr};
constinit std::atomic<const char*> why_not{nullptr};
constinit std::atomic<bool> saw_init{false};
constinit std::atomic<bool> bypassing{false};
constinit std::atomic<Entry*> newest{nullptr};

void* find_next(const char* name) {
  void* address = dlsym(RTLD_NEXT, name);
  return address != nullptr ? address : loader::in_mpi(name);
}

void aim(Entry& entry) {
  entry.target = (bypassing.load() ? entry.bypassed : entry.wrapped).load();
}

void set_bypass(bool bypass) {
  bypassing = bypass;
  for (Entry* entry = newest.load(); entry != nullptr; entry = entry->older.load()) aim(*entry);
}

const Port* port_of(void* library) {
  auto* open = reinterpret_cast<decltype(progress_private_port)*>(
      library != nullptr ? dlsym(library, "progress_private_port") : nullptr);
  return open != nullptr ? open(loader::kPortRevision) : nullptr;
}

// By path, since our run path is lost on a tool that wraps dlopen.
const Port* load_beside_us(const char* abi) {
  const char* self = loader::home_of(&port).dli_fname;
  const auto folder = static_cast<int>(loader::file_name(self) - self);
  char path[PATH_MAX];
  if (std::strcmp(abi, OVERLAP_OWN_ABI) == 0) {
    std::snprintf(path, sizeof path, "%.*s%s", folder, self, kLinkedName);
  } else {
    std::snprintf(path, sizeof path, "%.*soverlap/libprogress-%s.so", folder, self, abi);
  }
  return port_of(dlopen(path, RTLD_NOW));
}

// The build's own libprogress is linked to no MPI, so it can help whatever the program's is.
const Port* any_port() {
  return port.load() != nullptr ? port.load() : load_beside_us(OVERLAP_OWN_ABI);
}

void explain(const char* reason) {
  if (const Port* speaker = any_port()) return speaker->explain(reason);
  std::fprintf(stderr, "libprogress: %s\n", reason);
}

const char* describe_absence(const char* abi) {
  static char text[PATH_MAX];
  if (std::strstr(OVERLAP_ABIS, abi) != nullptr) {
    const char* error = dlerror();
    std::snprintf(text, sizeof text, "the program runs without progress: %s; install Overlap again",
                  error != nullptr ? error : "its libraries are of two versions");
  } else {
    std::snprintf(
        text, sizeof text,
        "the program runs without progress: its MPI has %s, which this Overlap, built for "
        "%s, lacks; to add it, configure Overlap with -DOVERLAP_EXTRA_MPIS=<its mpicc>",
        loader::abi_title(abi), loader::abi_title(OVERLAP_OWN_ABI));
  }
  return text;
}

void* keep(Entry& entry, void* next, const Port* through) {
  const loader::Wrapper* wrapper = through != nullptr ? through->find(entry.name) : nullptr;
  if (wrapper == nullptr) return entry.target = next;
  entry.wrapped = wrapper->function;
  entry.bypassed = wrapper->always ? wrapper->function : next;
  if (!entry.listed.test_and_set()) {
    Entry* older = newest.load();
    do {
      entry.older = older;
    } while (!newest.compare_exchange_weak(older, &entry));
  }
  aim(entry);
  return entry.target.load();
}

int answer_no(int* flag) { return *flag = 0; }

void bind_hooks() {
  for (Entry& entry : hooks) bind_hook(entry);
}

const Port* choose_and_hide() {
  const Port* through = choose();
  static constinit std::atomic_flag hidden;
  if ((through != nullptr || why_not.load() != nullptr) && !hidden.test_and_set()) {
    if (const Port* helper = any_port()) helper->hide_missing_calls(shared);
  }
  return through;
}

// A program may test a weak symbol before its first call.
[[gnu::constructor]] void start() {
  bind_hooks();
  choose_and_hide();
  dlerror();  // Not the program's.
}

[[gnu::destructor]] void explain_if_passed_by() {
  auto* ask = reinterpret_cast<int (*)(int*)>(saw_init.load() ? nullptr
                                                              : loader::in_mpi("PMPI_Initialized"));
  int initialized = 0;
  if (ask == nullptr || ask(&initialized) != 0 || initialized == 0) return;
  explain("MPI was initialised without passing this library, so it gave no progress");
}

}  // namespace

constinit loader::Front shared{find_next, set_bypass, INT_MAX, false};

const Port* chosen() { return port.load(); }

const Port* choose() {
  if (port.load() != nullptr || why_not.load() != nullptr) return port.load();
  const char* abi = loader::running_abi();
  if (abi == nullptr) return nullptr;
  // If the program is linked to libprogress, that copy serves, so that both share one state.
  void* const linked = dlopen(kLinkedName, RTLD_NOW | RTLD_NOLOAD);
  const Port* found = port_of(linked);
  if (linked != nullptr && found == nullptr) {
    why_not =
        "the program has loaded the libprogress of another Overlap, so the preload does "
        "nothing; use one installation";
    return nullptr;
  }
  if (found == nullptr || std::strcmp(found->abi, abi) != 0) found = load_beside_us(abi);
  if (found == nullptr) {
    why_not = describe_absence(abi);
    return nullptr;
  }
  found->connect(shared);
  port = found;
  bind_hooks();
  return found;
}

void* bind(Entry& entry) {
  void* const next = find_next(entry.name);
  const char* stem = std::strchr(entry.name, '_') + 1;
  if (next == nullptr) {
    // Libraries ask these to find out whether the program uses MPI at all.
    if (std::strcmp(stem, "Initialized") == 0 || std::strcmp(stem, "Finalized") == 0) {
      return reinterpret_cast<void*>(answer_no);
    }
    std::fprintf(stderr, "libprogress: the program called %s, which no shared library defines\n",
                 entry.name);
    _exit(1);
  }
  const Port* through = choose_and_hide();
  if (std::strcmp(stem, "Init") == 0 || std::strcmp(stem, "Init_thread") == 0) {
    if (!saw_init.exchange(true) && why_not.load() != nullptr) explain(why_not.load());
  }
  return keep(entry, next, through);
}

void* bind_hook(Entry& entry) { return keep(entry, dlsym(RTLD_NEXT, entry.name), port.load()); }

}  // namespace overlap::front
