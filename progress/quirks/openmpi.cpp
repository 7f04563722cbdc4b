// Open MPI, and the MPIs that share its ABI.
#include <sched.h>

#include <array>
#include <cstdio>

#include "progress/loader/patch.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/wake/engine.hpp"

namespace overlap::quirks {
namespace {

using Version = std::array<int, 3>;

// All zeros for a derived MPI with a name of its own, which then counts as old.
Version running_version() {
  Version parts{};
  std::sscanf(loader::mpi_version().c_str(), "Open MPI v%d.%d.%d", &parts[0], &parts[1], &parts[2]);
  return parts;
}

template <class T>
T* internal(const char* name) {
  return reinterpret_cast<T*>(loader::find_mpi_variable(name));
}

int on_turn() {
  progress::engine_turned(false);
  return 0;
}

// Open MPI's engine does not say whether it found work, but it can be told to yield when it found
// none. Our thread must not really yield: the rank would then run, and wait for the gate.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool* found_none = nullptr;

int (*real_yield)();  // Set before the hook is.

int on_yield() { return found_none != nullptr ? (*found_none = true, 0) : real_yield(); }

bool hook_yield() {
  const loader::Hook hook{"sched_yield", on_yield};
  const auto engine = loader::find_object(
      [](const loader::Object& object) { return object.find("opal_progress") != nullptr; });
  return engine && loader::find_import(real_yield, hook.name, "libc.") &&
         loader::hook_imports(*engine, {&hook, 1});
}

class TellingPoll final : public Poll {
 public:
  TellingPoll() {
    static const bool hooked = hook_yield();  // Once, since a second libprogress may come in front.
    if (hooked) set_yield_ = internal<bool(bool)>("opal_progress_set_yield_when_idle");
    // Version 5 can be set to yield in another way.
    int turns = 0;
    while (set_yield_ != nullptr && turns < 64 && finds_work()) ++turns;
    if (turns == 64) set_yield_ = nullptr;
  }
  void operator()() override {
    if (set_yield_ == nullptr) return Poll::operator()();
    if (finds_work()) progress::engine.found_work = true;
  }

 private:
  bool finds_work() {
    bool none = false;
    found_none = &none;
    const bool programs = set_yield_(true);
    Poll::operator()();
    set_yield_(programs);
    found_none = nullptr;
    return !none;
  }

  bool (*set_yield_)(bool) = nullptr;
};

}  // namespace

const char* thread_level_variable() { return "OMPI_MPI_THREAD_LEVEL"; }

const char* own_thread_variable() { return nullptr; }

std::string advice_on_threads() { return {}; }

// Below MPI_THREAD_MULTIPLE, `pml ucx` asks for a single-threaded worker before 4.1.7 and 5.0.4,
// and `osc ucx` before 4.1.7 and 5.0.10. That is mended where their calls pass wake/ucx.cpp.
std::string second_thread_hazard(bool saw_loads) {
  const Version version = running_version();
  const bool fixed = version >= (version[0] < 5 ? Version{4, 1, 7} : Version{5, 0, 10});
  int level = MPI_THREAD_SINGLE;
  support::check_mpi(PMPI_Query_thread(&level), "MPI_Query_thread");
  const bool has_ucx = loader::find_loaded("ucp_worker_query", "libucp") != nullptr;
  if (fixed || level == MPI_THREAD_MULTIPLE || !has_ucx || saw_loads) return {};
  return "this Open MPI makes single-threaded UCX workers, and its calls to UCX do not pass this "
         "library; link it into the program or preload it, or use MPI_THREAD_MULTIPLE";
}

void watch_engine() {
  if (auto* add = internal<int(int (*)())>("opal_progress_register")) add(on_turn);
}

std::unique_ptr<Poll> make_poll() { return std::make_unique<TellingPoll>(); }

void prepare_finalize() {}

}  // namespace overlap::quirks
