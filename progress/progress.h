/* libprogress: moves MPI communication on while the program computes.
 *
 *   progress_init();
 *   MPI_Isend(...);  progress_start();  compute();  progress_stop();  MPI_Wait(...);
 *   progress_finalize();
 *
 * MPI must be at MPI_THREAD_SERIALIZED or above. The program may call MPI while progress is
 * started. Every call is thread-safe, and returns 0 or an error code. */
#ifndef OVERLAP_PROGRESS_PROGRESS_H
#define OVERLAP_PROGRESS_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  PROGRESS_SUCCESS = 0,
  PROGRESS_ERR_MPI = 1,          /* MPI is not initialised, is finalised, or failed */
  PROGRESS_ERR_THREAD_LEVEL = 2, /* below MPI_THREAD_SERIALIZED */
  PROGRESS_ERR_STATE = 3,        /* a call out of order, such as a stop without a start */
  PROGRESS_ERR_SETTING = 4,      /* a bad option or variable; also printed on standard error */
  PROGRESS_ERR_SYSTEM = 5        /* no thread or no memory */
};

/* In options, 0 (DEFAULT) leaves the choice to the environment. */
enum {
  PROGRESS_PLACEMENT_DEFAULT = 0,
  PROGRESS_PLACEMENT_AUTO = 1,    /* a spare CPU if there is one, else the rank's own */
  PROGRESS_PLACEMENT_INHERIT = 2, /* the rank's own CPUs */
  PROGRESS_PLACEMENT_OFFLOAD = 3  /* another CPU, even one that is in use */
};
enum {
  PROGRESS_WAIT_DEFAULT = 0,
  PROGRESS_WAIT_AUTO = 1, /* spin only on a CPU of its own */
  PROGRESS_WAIT_SPIN = 2,
  PROGRESS_WAIT_SLEEP = 3
};

/* Where the thread really runs. */
enum {
  PROGRESS_ON_NONE = 0,      /* there is no thread */
  PROGRESS_ON_DEDICATED = 1, /* a core of its own */
  PROGRESS_ON_SMT = 2,       /* a hardware thread of its own, on a core that is in use */
  PROGRESS_ON_SHARED = 3,    /* the rank's CPUs */
  PROGRESS_ON_CONTENDED = 4  /* a CPU that another rank uses, or may use */
};

/* Both structs can grow: start from their _INIT value, which records the size you compiled for. */
typedef struct progress_options {
  size_t size;
  int placement;       /* PROGRESS_PLACEMENT_* */
  int wait;            /* PROGRESS_WAIT_* */
  int64_t interval_us; /* the longest sleep between polls; 0 leaves it to the environment */
} progress_options;
#define PROGRESS_OPTIONS_INIT \
  { sizeof(progress_options), 0, 0, 0 }

typedef struct progress_stats {
  size_t size;
  uint64_t polls;   /* MPI calls by the thread; like the next two, a total for the process */
  uint64_t wakeups; /* returns from a sleep */
  uint64_t cpu_ns;  /* the thread's CPU time */
  int placement;    /* PROGRESS_ON_* */
  int cpu;          /* OS index of the thread's CPU; -1 if it follows the rank's */
  int spins;        /* 1 if it spins while it has work, 0 if it sleeps between bursts */
  int parked;       /* 1 while it sleeps with no timer, and so uses no CPU */
} progress_stats;
#define PROGRESS_STATS_INIT \
  { sizeof(progress_stats), 0, 0, 0, 0, 0, 0, 0 }

#pragma GCC visibility push(default)

/* Collective over MPI_COMM_WORLD. Counted, so libraries can nest it: only the outermost call
 * communicates, and its options stand. A bad setting on one rank fails it on all. */
int progress_init(void);
int progress_init_with(const progress_options* options);

/* Local; nests. Without progress_init, it sets up locally. */
int progress_start(void);

/* Local. When the outermost stop returns, the thread is outside MPI. */
int progress_stop(void);

/* Local; undoes one progress_init. The outermost one also stops a running thread. */
int progress_finalize(void);

/* Local; after progress_init and while stopped. Takes a PROGRESS_PLACEMENT_* value. */
int progress_set_placement(int placement);

/* Local; while stopped. The thread calls hook(argument) before each poll; NULL removes it. The hook
 * may call MPI, but must not block or call this library. */
int progress_set_hook(void (*hook)(void*), void* argument);

int progress_get_stats(progress_stats* stats);

/* The cause of this process's latest error with that code. The text is never freed. */
const char* progress_strerror(int code);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
