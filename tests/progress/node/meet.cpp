// meet RANKS: that many processes meet through the registry, and each prints how many it found.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "progress/node/registry.hpp"

int main(int argc, char** argv) {
  const int ranks = argc == 2 ? std::atoi(argv[1]) : 1;
  const std::string job = "meet." + std::to_string(getpid());
  auto* const mpi_init = static_cast<pthread_barrier_t*>(mmap(nullptr, sizeof(pthread_barrier_t),
                                                              PROT_READ | PROT_WRITE,
                                                              MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(mpi_init, &shared, ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    if (fork() != 0) continue;
    overlap::progress::NodeRegistry registry{job};
    pthread_barrier_wait(mpi_init);
    registry.exchange({.rank = rank});
    std::printf("%zu\n", registry.members().size());
    return 0;
  }
  while (wait(nullptr) > 0) continue;
}
