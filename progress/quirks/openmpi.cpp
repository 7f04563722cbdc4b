// Open MPI, and the MPIs that share its ABI.
#include <array>
#include <cstdio>

#include "progress/loader/abi.hpp"
#include "progress/loader/library.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/quirks/ucx.hpp"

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

}  // namespace

const char* thread_level_variable() { return "OMPI_MPI_THREAD_LEVEL"; }

// Before version 5, `osc pt2pt` refuses to make a window at that level.
bool multiple_is_harmless() { return running_version() >= Version{5, 0, 0}; }

const char* own_thread_variable() { return nullptr; }

std::string advice_on_threads() { return {}; }

// Below MPI_THREAD_MULTIPLE, `pml ucx` asks for a single-threaded worker before 4.1.7 and 5.0.4,
// and `osc ucx` before 4.1.7 and 5.0.10. That is mended where their calls pass ucx.hpp's functions.
std::string second_thread_hazard() {
  const Version version = running_version();
  const bool fixed = version >= (version[0] < 5 ? Version{4, 1, 7} : Version{5, 0, 10});
  int level = MPI_THREAD_SINGLE;
  support::check_mpi(PMPI_Query_thread(&level), "MPI_Query_thread");
  const bool has_ucx = loader::find_in_loaded("libucp", "ucp_worker_query") != nullptr;
  if (fixed || level == MPI_THREAD_MULTIPLE || !has_ucx || ucx::calls_pass_us()) return {};
  return "this Open MPI makes single-threaded UCX workers, and its calls to UCX do not pass this "
         "library; link or preload it ahead of UCX, or use MPI_THREAD_MULTIPLE";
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

bool file_requests_need_tests() { return false; }

// A probe will not do: with `pml ucx` only every 100th runs the engine.
std::unique_ptr<Poll> make_poll() { return std::make_unique<TestPoll>(); }

void prepare_finalize() {}

}  // namespace overlap::quirks
