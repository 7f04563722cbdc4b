/* libndelay: compute as a fixed amount of work. A thread that takes the core makes it longer,
 * which a loop that watches the clock would hide. */
#ifndef OVERLAP_DELAY_DELAY_H
#define OVERLAP_DELAY_DELAY_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Calibrates, in about 30 ms; call it before starting other threads. Needs no MPI. If `verbose` is
 * not zero, prints the rate on standard error. */
void ndelay_init(int verbose);

/* Each OpenMP thread does the work that takes `nsec` nanoseconds when undisturbed; inside a
 * parallel region, the calling thread does. Calibrates first if ndelay_init was not called. */
void ndelay(long nsec);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
