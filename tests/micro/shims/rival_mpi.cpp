// For LD_PRELOAD: an MPI with a thread of its own that no variable announces. It spins throughout.
#include <mpi.h>

#include <thread>

extern "C" [[gnu::visibility("default")]] int MPI_Init_thread(int* argc, char*** argv, int required,
                                                              int* provided) {
  const int result = PMPI_Init_thread(argc, argv, required, provided);
  std::thread{[] {
    for (volatile bool forever = true; forever;) continue;
  }}.detach();
  return result;
}
