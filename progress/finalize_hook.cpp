#include "progress/finalize_hook.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include "progress/error.hpp"
#include "progress/runtime.hpp"

namespace overlap::progress {
namespace {

int finalize_through(const char* name) {
  Runtime::instance().before_mpi_finalize();
  if (void* next = dlsym(RTLD_NEXT, name)) return reinterpret_cast<int (*)()>(next)();
  notice(std::string{"no shared MPI library defines "} + name + "; static MPIs are not supported");
  return MPI_ERR_INTERN;
}

const void* library_of(const char* name) {
  Dl_info info{};
  dladdr(dlsym(RTLD_DEFAULT, name), &info);
  return info.dli_fbase;
}

}  // namespace

// MPI deletes the attributes in reverse order.
void call_inside_finalize(void (*function)()) {
  const auto on_delete = [](MPI_Comm, int, void* value, void*) {
    reinterpret_cast<void (*)()>(value)();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr),
            "MPI_Comm_create_keyval");
  check_mpi(PMPI_Comm_set_attr(MPI_COMM_SELF, key, reinterpret_cast<void*>(function)),
            "MPI_Comm_set_attr");
  PMPI_Comm_free_keyval(&key);
}

// PMPI_Wtime is a function that neither this library nor the preload defines.
bool intercepts_finalize() { return library_of("PMPI_Finalize") != library_of("PMPI_Wtime"); }

}  // namespace overlap::progress

// Fortran bindings call the second directly. Each goes on to its own name, for other tools' sake.
extern "C" [[gnu::visibility("default")]] int MPI_Finalize() {
  return overlap::progress::finalize_through("MPI_Finalize");
}

extern "C" [[gnu::visibility("default")]] int PMPI_Finalize() {
  return overlap::progress::finalize_through("PMPI_Finalize");
}
