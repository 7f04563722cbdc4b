/* The build preprocesses this, for all of an MPI's calls and a word that names its ABI. */
#include <mpi.h>

/* Open MPI 6 sets this to -1 in the header of its own ABI. */
#if defined(MPI_ABI_VERSION) && MPI_ABI_VERSION > 0
int overlap_abi_standard;
#elif defined(OPEN_MPI)
#include <mpi-ext.h>
int overlap_abi_openmpi;
#elif defined(MPICH_VERSION)
int overlap_abi_mpich;
#else
int overlap_abi_other;
#endif
