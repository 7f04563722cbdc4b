#include "progress/preload/open_mpi_locks.hpp"

#include "progress/preload/mpi_library.hpp"

namespace overlap::preload {

#if defined(OPEN_MPI) && (OMPI_MAJOR_VERSION == 4 || OMPI_MAJOR_VERSION == 5)

namespace {

template <class T>
T* internal(const char* name) {
  return reinterpret_cast<T*>(find_mpi_variable(name));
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

void drop_open_mpi_locks() {
  // With a registration cache, the program's every free() and munmap() enters Open MPI.
  auto* memory_hooks = internal<int()>("opal_mem_hooks_support_level");
  if (memory_hooks == nullptr || memory_hooks() != 0) return;
  // The two threads of its own for which Open MPI switches the locks on.
  if (parameter_is_on<int>("btl_tcp_progress_thread")) return;
  if (parameter_is_on<bool>("mpi_ft_detector_thread")) return;
  if (bool* locks = internal<bool>("opal_uses_threads")) *locks = false;
}

#else

void drop_open_mpi_locks() {}

#endif

}  // namespace overlap::preload
