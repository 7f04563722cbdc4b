// Makes rank 1 go on polling at the end of libprogress's barrier, as if it had lost its CPU there.
#include <dlfcn.h>
#include <mpi.h>

extern "C" [[gnu::visibility("default")]] int PMPI_Barrier(MPI_Comm comm) {
  const int result = reinterpret_cast<int (*)(MPI_Comm)>(dlsym(RTLD_NEXT, "PMPI_Barrier"))(comm);
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  for (const double end = PMPI_Wtime() + 0.3; rank == 1 && PMPI_Wtime() < end;) {
    int found = 0;
    PMPI_Iprobe(0, 1, comm, &found, MPI_STATUS_IGNORE);
  }
  return result;
}
