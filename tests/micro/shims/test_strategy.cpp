// A strategy for --modes, which says at its end how often it was called. STRATEGY chooses its
// thread:
//   brief    each start makes one, which uses 2 ms of CPU time, sleeps 3 times and is joined
//   ticking  one that wakes every 20 ms, stopped or not
//   runaway  one that spins from the start number RUNAWAY_AFTER on, stopped or not
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

std::thread worker;
std::atomic<bool> ended{false};
int starts = 0, stops = 0;

bool is(std::string_view kind) { return kind == std::getenv("STRATEGY"); }

void work_briefly() {
  for (timespec used{}; used.tv_nsec < 2'000'000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  for (int i = 0; i < 3; ++i) usleep(100);
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

void run_until_ended(useconds_t nap_us) {
  while (!ended) {
    if (nap_us > 0) usleep(nap_us);
  }
}

}  // namespace

#define EXPORTED extern "C" [[gnu::visibility("default")]] int

// Its results mean nothing.
EXPORTED progress_init() {
  if (is("ticking")) worker = std::thread{run_until_ended, 20'000};
  return 7;
}

EXPORTED progress_start() {
  ++starts;
  if (is("brief")) worker = std::thread{work_briefly};
  if (is("runaway") && starts == std::atoi(std::getenv("RUNAWAY_AFTER"))) {
    worker = std::thread{run_until_ended, 0};
  }
  return 7;
}

#ifdef WITHOUT_STOP
EXPORTED progress_stop();
#else
EXPORTED progress_stop() {
  ++stops;
  if (is("brief") && worker.joinable()) worker.join();
  return 7;
}
#endif

EXPORTED progress_finalize() {
  // The dynamic linker would give libprogress both the call and the variable.
  static auto* volatile stop = progress_stop;
  progress_stop(), stop();
  ended = true;
  if (worker.joinable()) worker.join();
  std::fprintf(stderr, "strategy: %d starts, %d stops\n", starts, stops);
  return 7;
}
