/* A pattern for overlap_pattern: the halo exchange of a 27-point stencil on a periodic 3D grid.
 *
 *   mpicc -shared -fPIC -I PREFIX/include halo3d.c -o libhalo.so
 *   mpirun -np 8 overlap_pattern ./libhalo.so -m 64K:1M
 *
 * The size is that of a face. A rank sends 6 faces, 12 edges and 8 corners, all of doubles. Where a
 * dimension has one rank, that rank is its own neighbour. */
#include <limits.h>
#include <overlap/pattern.h>
#include <stdio.h>
#include <stdlib.h>

enum { NEIGHBOURS = 26 };

/* Neighbour i lies opposite neighbour NEIGHBOURS - 1 - i. */
static struct Neighbour {
  int rank, count;
  double *send, *receive;
} neighbours[NEIGHBOURS];
static MPI_Request requests[2 * NEIGHBOURS];
static MPI_Status statuses[2 * NEIGHBOURS];
static MPI_Comm grid;
static int own_rank;

/* What `rank` sends to its neighbour `direction`. */
static double value(int rank, int direction, unsigned long round, int index) {
  return (double)round * 1e6 + (rank * NEIGHBOURS + direction) * 1009.0 + index;
}

const char* overlap_pattern_setup(MPI_Comm comm, size_t size_bytes) {
  const size_t face = size_bytes / sizeof(double);
  if (size_bytes % sizeof(double) != 0 || face > INT_MAX) {
    return "a face must be a multiple of 8 bytes, and under 16 GiB";
  }
  size_t edge = 1;
  while ((edge + 1) * (edge + 1) <= face) ++edge;

  int ranks, extents[3] = {0, 0, 0}, own[3];
  const int periodic[3] = {1, 1, 1};
  MPI_Comm_size(comm, &ranks);
  MPI_Dims_create(ranks, 3, extents);
  MPI_Cart_create(comm, 3, extents, periodic, 0, &grid);
  MPI_Comm_rank(grid, &own_rank);
  MPI_Cart_coords(grid, own_rank, 3, own);

  for (int i = 0; i < NEIGHBOURS; ++i) {
    struct Neighbour* each = &neighbours[i];
    const int cell = i < NEIGHBOURS / 2 ? i : i + 1; /* Of a 3 x 3 x 3 cube, less its centre. */
    const int step[3] = {cell / 9 - 1, cell / 3 % 3 - 1, cell % 3 - 1};
    const int place[3] = {own[0] + step[0], own[1] + step[1], own[2] + step[2]};
    const int steps = abs(step[0]) + abs(step[1]) + abs(step[2]);
    MPI_Cart_rank(grid, place, &each->rank);
    each->count = (int)(steps == 1 ? face : steps == 2 ? edge : 1);
    each->send = calloc(each->count, sizeof(double));
    each->receive = calloc(each->count, sizeof(double));
    if (each->send == NULL || each->receive == NULL) return "there is too little memory";
  }
  return NULL;
}

void overlap_pattern_prepare(unsigned long round) {
  for (int i = 0; i < NEIGHBOURS; ++i) {
    struct Neighbour* each = &neighbours[i];
    for (int at = 0; at < each->count; ++at) each->send[at] = value(own_rank, i, round, at);
  }
}

/* The tag is the direction in which the sender sends, since one rank can be several neighbours. */
void overlap_pattern_post(void) {
  for (int i = 0; i < NEIGHBOURS; ++i) {
    const struct Neighbour* each = &neighbours[i];
    MPI_Irecv(each->receive, each->count, MPI_DOUBLE, each->rank, NEIGHBOURS - 1 - i, grid,
              &requests[i]);
  }
  for (int i = 0; i < NEIGHBOURS; ++i) {
    const struct Neighbour* each = &neighbours[i];
    MPI_Isend(each->send, each->count, MPI_DOUBLE, each->rank, i, grid, &requests[NEIGHBOURS + i]);
  }
}

int overlap_pattern_test(void) {
  int done;
  MPI_Testall(2 * NEIGHBOURS, requests, &done, statuses);
  return done;
}

void overlap_pattern_wait(void) { MPI_Waitall(2 * NEIGHBOURS, requests, statuses); }

const char* overlap_pattern_check(unsigned long round) {
  static char problem[80];
  for (int i = 0; i < NEIGHBOURS; ++i) {
    const struct Neighbour* each = &neighbours[i];
    for (int at = 0; at < each->count; ++at) {
      if (each->receive[at] == value(each->rank, NEIGHBOURS - 1 - i, round, at)) continue;
      snprintf(problem, sizeof problem, "value %d from neighbour %d differs", at, i);
      return problem;
    }
  }
  return NULL;
}

void overlap_pattern_teardown(void) {
  for (int i = 0; i < NEIGHBOURS; ++i) {
    free(neighbours[i].send);
    free(neighbours[i].receive);
  }
  MPI_Comm_free(&grid);
}
