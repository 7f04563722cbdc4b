// Open MPI, and the MPIs that share its ABI.
#include <sched.h>

#include <array>
#include <cstdio>

#include "progress/loader/patch.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/wake/source.hpp"
#include "progress/wrappers/handlers.hpp"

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

// True if it cannot be told. A parameter that does not exist is off.
template <class T>
bool parameter_is_on(const char* name) {
  auto* find = internal<int(const char*, int*)>("mca_base_var_find_by_name");
  auto* read = internal<int(int, const T**, void*, void*)>("mca_base_var_get_value");
  if (find == nullptr || read == nullptr) return true;
  int index = 0;
  if (find(name, &index) != 0) return false;
  const T* value = nullptr;
  return read(index, &value, nullptr, nullptr) != 0 || value == nullptr || *value != T{};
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
    while (turns < 64 && (*this)()) ++turns;
    if (turns == 64) set_yield_ = nullptr;
  }
  bool operator()() override {
    if (set_yield_ == nullptr) return test_();
    bool none = false;
    found_none = &none;
    const bool programs = set_yield_(true);
    test_();
    set_yield_(programs);
    found_none = nullptr;
    return !none;
  }

 private:
  TestPoll test_;  // A probe will not do: with `pml ucx` only every 100th runs the engine.
  bool (*set_yield_)(bool) = nullptr;
};

// Only version 6 has the last parameter, and earlier ones do not read it.
void* create_fortran_handler(int kind, progress::Handlers<MPI_Fint>::Function* handler,
                             int language, void* converter) {
  auto* create = internal<decltype(create_fortran_handler)>("ompi_errhandler_create");
  return create(kind, progress::Handlers<MPI_Fint>::stand_in_for(handler), language, converter);
}

}  // namespace

const char* thread_level_variable() { return "OMPI_MPI_THREAD_LEVEL"; }

// The Fortran bindings make error handlers without the C call.
void after_load(const loader::Object& object) {
  const loader::Hook hook{"ompi_errhandler_create", create_fortran_handler};
  if (object.file_name().starts_with("libmpi_mpifh")) loader::hook_imports(object, {&hook, 1});
}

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

// Version 4 switches its internal locks on at every level above MPI_THREAD_SINGLE, which adds a
// fifth to a small message. Version 5 does not.
void relax_locks() {
  constexpr Version kReadAndTested{4, 1, 4};
  if (running_version() != kReadAndTested) return;
  // With a registration cache, the program's every free() and munmap() enters Open MPI.
  auto* memory_hooks = internal<int()>("opal_mem_hooks_support_level");
  if (memory_hooks == nullptr || memory_hooks() != 0) return;
  // The thread of its own for which Open MPI switches the locks on.
  if (parameter_is_on<int>("btl_tcp_progress_thread")) return;
  if (bool* locks = internal<bool>("opal_uses_threads")) *locks = false;
}

void watch_engine() {
  if (auto* add = internal<int(int (*)())>("opal_progress_register")) add(on_turn);
}

std::unique_ptr<Poll> make_poll() { return std::make_unique<TellingPoll>(); }

void prepare_finalize() {}

}  // namespace overlap::quirks
