// A profiler on MPI's PMPI interface, to be loaded beside the preload.
#include <mpi.h>

#include <cstdio>

namespace {
int inits = 0;
int barriers = 0;
}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int MPI_Init(int* argc, char*** argv) {
  ++inits;
  return PMPI_Init(argc, argv);
}

int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

int MPI_Finalize() {
  int all = 0;
  PMPI_Allreduce(&barriers, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  std::printf("tool: %d init, %d barriers\n", inits, all);
  return PMPI_Finalize();
}
}
#pragma GCC visibility pop
