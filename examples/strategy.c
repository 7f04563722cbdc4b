/* A progress strategy of your own: a thread that calls into MPI every 100 us.
 *
 *   mpicc -shared -fPIC -pthread strategy.c -o libmine.so
 *   mpirun -np 2 overlap_pt2pt --modes none,progress,mine=./libmine.so */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static enum State { STOPPED, STARTED, ENDED } state;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Held while the thread is inside MPI. */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static MPI_Comm comm;

static void* poll_mpi(void* unused) {
  for (int ended = 0, found; !ended; usleep(100)) {
    pthread_mutex_lock(&lock);
    while (state == STOPPED) pthread_cond_wait(&changed, &lock);
    ended = state == ENDED;
    if (!ended) MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &found, MPI_STATUS_IGNORE);
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

static void set_state(enum State next) {
  pthread_mutex_lock(&lock);
  state = next;
  pthread_mutex_unlock(&lock);
  pthread_cond_signal(&changed);
}

void progress_init(void) {
  MPI_Comm_dup(MPI_COMM_WORLD, &comm); /* No message ever arrives here, so each probe does work. */
  pthread_create(&thread, NULL, poll_mpi, NULL);
}

void progress_start(void) { set_state(STARTED); }

void progress_stop(void) { set_state(STOPPED); }

void progress_finalize(void) {
  set_state(ENDED);
  pthread_join(thread, NULL);
  MPI_Comm_free(&comm);
}
