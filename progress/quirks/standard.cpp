// The standard ABI of MPI 5, and MPIs that we do not know. Either may be any implementation, so
// this assumes the least.
#include "progress/loader/library.hpp"
#include "progress/quirks/quirks.hpp"

namespace overlap::quirks {

const char* thread_level_variable() {
  return loader::mpi_version().starts_with("Open MPI") ? "OMPI_MPI_THREAD_LEVEL"
                                                       : "MPIR_CVAR_DEFAULT_THREAD_LEVEL";
}

const char* own_thread_variable() { return nullptr; }

std::string advice_on_threads() { return {}; }

std::string second_thread_hazard(bool) { return {}; }

void watch_engine() {}

std::unique_ptr<Poll> make_poll() { return std::make_unique<Poll>(); }

void prepare_finalize() {}

}  // namespace overlap::quirks
