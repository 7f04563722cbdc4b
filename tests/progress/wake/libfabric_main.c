// libfabric_main LIBRARY USER QUEUE...: rank 0 has USER open each queue, and prints what LIBRARY
// saw. If the last can wake the thread, it signals ten times, since a wake-up for another
// reason may take the first signal, and the end of the job the last.
#include <dlfcn.h>
#include <mpi.h>
#include <rdma/fi_eq.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void* library;
static int read_int(const char* name) { return *(_Atomic int*)dlsym(library, name); }

static void wake_thread(void) {
  MPI_Request request;
  static char large[1 << 20];
  MPI_Irecv(large, sizeof large, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
  for (int arms = 0, round = 0; round < 10; ++round) {
    while (read_int("arms") == arms) usleep(1000);
    arms = read_int("arms");
    eventfd_write(read_int("descriptor"), 1);
  }
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  library = dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND);
  struct fid_cq* (*open_queue)(void*, const char*) = dlsym(dlopen(argv[2], RTLD_NOW), "open_queue");
  for (int i = 3; rank == 0 && i < argc; ++i) {
    struct fid_cq* queue = open_queue(library, argv[i]);
    const int waits = read_int("wait_object") == FI_WAIT_FD;
    printf("%s%s %s 1.%d\n", waits ? "waits" : "polls", read_int("has_cpu") ? " near" : "",
           read_int("tables_are_own") ? "own" : "copy", read_int("symbol_version"));
    if (waits && i == argc - 1) wake_thread();
    if (fi_close(&queue->fid) != 0 || read_int("open_queues") != 0) return 1;
  }
  return MPI_Finalize();
}
