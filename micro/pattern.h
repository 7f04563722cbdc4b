/* Your own communication pattern, for overlap_pattern. Define these functions, and run:
 *
 *   mpicc -shared -fPIC -I PREFIX/include mine.c -o libmine.so
 *   mpirun -np 2 overlap_pattern ./libmine.so
 *
 * Every rank makes the same calls, on its main thread. For each size of -m:
 *
 *   setup, then for each sample: prepare | post, compute, wait | check; then teardown
 *                                        |<------ timed ------>|
 *
 * Only one set-up is alive at a time, so static variables can hold the state. */
#ifndef OVERLAP_PATTERN_H
#define OVERLAP_PATTERN_H

#include <mpi.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* May be collective. `comm` has all ranks and is yours alone; MPI errors on it abort the job. What
 * `size_bytes` means is up to you. Returns NULL, or the reason to skip this case. */
const char* overlap_pattern_setup(MPI_Comm comm, size_t size_bytes);

/* Optional. Fills the buffers. Let the data depend on `round`, which differs for each sample, so
 * that what an earlier sample delivered fails the check. All ranks prepare before any posts. */
void overlap_pattern_prepare(unsigned long round);

/* Starts the communication. Post and wait may be repeated with no prepare and no check. */
void overlap_pattern_post(void);

/* For the mode `test`: one call that does not wait, such as MPI_Testall. Returns 1 if all is
 * complete, 0 if not, or OVERLAP_PATTERN_NO_REQUESTS, as for MPI_Put; the benchmark then calls into
 * MPI for you. Wait is called in any case. */
int overlap_pattern_test(void);
enum { OVERLAP_PATTERN_NO_REQUESTS = -1 };

/* Completes what post started. */
void overlap_pattern_wait(void);

/* Local. All ranks have waited before any checks. Returns NULL if the data of `round` has arrived,
 * or else what is wrong, which fails the run. */
const char* overlap_pattern_check(unsigned long round);

/* Optional, and may be collective. Called only if setup succeeded on all ranks. */
void overlap_pattern_teardown(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
