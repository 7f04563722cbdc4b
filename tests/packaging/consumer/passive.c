/* Rank 1 stays outside MPI until rank 0 has written to its window, which needs progress on rank 1.
   It says whether that happened, and on which C library. LINKED makes it call libprogress. */
#include <gnu/libc-version.h>
#include <mpi.h>
#include <progress/progress.h>
#include <stdio.h>
#include <time.h>

#ifndef PATIENCE_S
#define PATIENCE_S 30
#endif

int main(void) {
  static _Alignas(64) volatile int flag;
  int provided = 0;
  int rank = 0;
  MPI_Win window;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_create((void*)&flag, sizeof flag, sizeof flag, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
#ifdef LINKED
  if (progress_init() != PROGRESS_SUCCESS) MPI_Abort(MPI_COMM_WORLD, 1);
#endif
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    const int one = 1;
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL); /* Until rank 1 has left MPI. */
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Accumulate(&one, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(1, window);
  } else {
#ifdef LINKED
    progress_start();
#endif
    for (const time_t end = time(NULL) + PATIENCE_S; flag == 0 && time(NULL) <= end;) continue;
#ifdef LINKED
    progress_stop();
#endif
    printf("glibc %s, %s\n", gnu_get_libc_version(), flag == 1 ? "served" : "starved");
  }
  MPI_Win_free(&window);
  return MPI_Finalize();
}
