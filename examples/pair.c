/* A short pattern for overlap_pattern: the `exchange` of overlap_pt2pt, a message each way between
 * rank i of the lower half and rank i of the upper half.
 *
 *   mpicc -shared -fPIC -I PREFIX/include pair.c -o libpair.so
 *   mpirun -np 2 overlap_pattern ./libpair.so -m 1M */
#include <limits.h>
#include <overlap/pattern.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096 };

static MPI_Comm world;
static MPI_Request requests[2];
static MPI_Status statuses[2];
static unsigned char *send, *receive;
static int size, rank, partner;

static unsigned char value(int sender, unsigned long round) { return 1 + (round + sender) % 255; }

const char* overlap_pattern_setup(MPI_Comm comm, size_t size_bytes) {
  int ranks;
  MPI_Comm_size(comm, &ranks);
  MPI_Comm_rank(comm, &rank);
  if (ranks % 2 != 0) return "the number of ranks must be even";
  if (size_bytes > INT_MAX) return "a message must be under 2 GiB";
  world = comm;
  size = (int)size_bytes;
  partner = (rank + ranks / 2) % ranks;
  const size_t padded_bytes = (size_bytes / PAGE_BYTES + 1) * PAGE_BYTES;
  send = aligned_alloc(PAGE_BYTES, padded_bytes);
  receive = aligned_alloc(PAGE_BYTES, padded_bytes);
  return send != NULL && receive != NULL ? NULL : "there is too little memory";
}

void overlap_pattern_prepare(unsigned long round) { memset(send, value(rank, round), size); }

void overlap_pattern_post(void) {
  MPI_Irecv(receive, size, MPI_BYTE, partner, 0, world, &requests[0]);
  MPI_Isend(send, size, MPI_BYTE, partner, 0, world, &requests[1]);
}

int overlap_pattern_test(void) {
  int done;
  MPI_Testall(2, requests, &done, statuses);
  return done;
}

void overlap_pattern_wait(void) { MPI_Waitall(2, requests, statuses); }

const char* overlap_pattern_check(unsigned long round) {
  const int all_equal = memcmp(receive, receive + 1, size - 1) == 0;
  return all_equal && receive[0] == value(partner, round) ? NULL : "the message differs";
}

void overlap_pattern_teardown(void) {
  free(send);
  free(receive);
}
