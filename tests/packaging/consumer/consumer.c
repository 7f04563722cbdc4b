/* Valid as C and as C++. */
#include <delay/delay.h>
#include <mpi.h>
#include <progress/progress.h>
#include <stdio.h>

int main(void) {
  int provided = 0;
  int ranks = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int status = progress_init();
  if (status == 0) status = progress_start();
  ndelay(1000);
  if (status == 0) status = progress_stop();
  printf("status %d of %d ranks\n", status, ranks);
  return MPI_Finalize();
}
