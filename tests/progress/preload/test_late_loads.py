"""Libraries that are loaded after MPI_Init: the program's, and ours."""

PLUG_IN = """
__thread char data[1200] __attribute__((tls_model("initial-exec")));
char* own(void) { return data; }
"""
LOADS = """
#include <dlfcn.h>
#include <mpi.h>
int main(int count, char** words) {
  MPI_Init(0, 0);
  int failed = !dlopen(words[1], RTLD_NOW);
  return MPI_Finalize() || failed;
}
"""
EARLY_OP = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>
static void only_here(void* from, void* to, int* count, MPI_Datatype* type) {
  if (gettid() != getpid()) abort();
}
int main(int count, char** words) {
  static double from[4096], to[4096];
  int level;
  MPI_Op op;
  MPI_Request request;
  MPI_Init_thread(0, 0, MPI_THREAD_SERIALIZED, &level);
  MPI_Op_create(only_here, 1, &op);
  void* library = dlopen(words[1], RTLD_NOW);
  if (((int (*)(void))dlsym(library, "progress_init"))()) return 1;
  if (((int (*)(void))dlsym(library, "progress_start"))()) return 1;
  MPI_Iallreduce(from, to, 4096, MPI_DOUBLE, op, MPI_COMM_WORLD, &request);
  usleep(200000);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
"""


def test_room_is_left_for_the_thread_locals_of_a_plug_in(preloaded, compiled):
    done = preloaded(compiled("loads", LOADS, mpi=True), compiled("plug_in.so", PLUG_IN))
    assert done.stderr == ""


def test_an_op_from_before_the_library_stays_on_the_programs_thread(build, compiled):
    program = compiled("early_op", EARLY_OP, mpi=True)
    assert build.mpirun(2, program, build.root / "lib/libprogress.so").returncode == 0
