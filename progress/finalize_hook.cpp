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
