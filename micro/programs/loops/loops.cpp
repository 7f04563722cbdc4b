// The two-rank MPI program that `overlap map` launches, with and without progress:
//
//   loops CELL_US LOOP:BYTES:STEP_US...
//
// It runs each cell for about CELL_US, and prints "cell", the cell, and the microseconds of a step.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "support/abort.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

// Reading the clock takes far less than this, and a context switch or an interrupt more.
constexpr Microseconds kInterruption{1.0};
constexpr int kReadsInAStep = 4;

// Time in which the core was taken away does not count, so a progress thread lengthens this as it
// would real work. Unlike real work, it does not vary with the CPU's clock speed.
void compute(Microseconds length) {
  Microseconds done{};
  auto previous = Clock::now();
  while (done < length) {
    const auto reading = Clock::now();
    if (reading - previous < kInterruption) done += reading - previous;
    previous = reading;
  }
}

[[noreturn]] void fail(const std::string& why) {
  std::fprintf(stderr, "loops: %s\n", why.c_str());
  overlap::support::abort_job(1);
}

// One size and length of step. Each rank sends bytes of its own value, and receives its partner's.
class Cell {
 public:
  Cell(int bytes, Microseconds step)
      : bytes_{bytes}, step_{step}, outgoing_(bytes), incoming_(bytes) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    std::ranges::fill(outgoing_, 1 + rank_);
  }
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  ~Cell() {
    if (window_ != MPI_WIN_NULL) MPI_Win_free(&window_);
  }

  // Ordinary loops: both ranks post, compute and complete.
  void exchange() {
    std::array<MPI_Request, 2> requests{};
    std::array<MPI_Status, 2> statuses{};
    MPI_Irecv(incoming_.data(), bytes_, MPI_BYTE, 1 - rank_, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(outgoing_.data(), bytes_, MPI_BYTE, 1 - rank_, 0, MPI_COMM_WORLD, &requests[1]);
    compute(step_);
    MPI_Waitall(2, requests.data(), statuses.data());
    expected_ = 2 - rank_;
  }

  void allreduce() {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(outgoing_.data(), incoming_.data(), bytes_, MPI_UNSIGNED_CHAR, MPI_BOR,
                   MPI_COMM_WORLD, &request);
    compute(step_);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expected_ = 3;
  }

  void put() {
    if (expose(incoming_)) MPI_Win_fence(0, window_);
    MPI_Put(outgoing_.data(), bytes_, MPI_BYTE, 1 - rank_, 0, bytes_, MPI_BYTE, window_);
    compute(step_);
    MPI_Win_fence(0, window_);
    expected_ = 2 - rank_;
  }

  // Starved loops: rank 1 cannot compute without data from rank 0, which is computing.
  void send() {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank_ == 0) {
      MPI_Isend(outgoing_.data(), bytes_, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    } else {
      MPI_Recv(incoming_.data(), bytes_, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    compute(step_);
    if (rank_ == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    expected_ = rank_;
  }

  void get() {
    expose(outgoing_);
    if (rank_ == 0) compute(step_);
    for (int read = 0; rank_ == 1 && read < kReadsInAStep; ++read) {
      MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window_);
      MPI_Get(incoming_.data(), bytes_, MPI_BYTE, 0, 0, bytes_, MPI_BYTE, window_);
      MPI_Win_unlock(0, window_);
      compute(step_ / kReadsInAStep);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    expected_ = rank_;
  }

  bool has_right_data() const { return std::ranges::count(incoming_, expected_) == bytes_; }

 private:
  // Says whether this call made the window.
  bool expose(std::vector<unsigned char>& memory) {
    if (window_ != MPI_WIN_NULL) return false;
    MPI_Win_create(memory.data(), bytes_, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window_);
    return true;
  }

  int bytes_;
  Microseconds step_;
  std::vector<unsigned char> outgoing_, incoming_;
  int rank_ = 0;
  int expected_ = -1;  // In every byte of incoming_, after a step.
  MPI_Win window_ = MPI_WIN_NULL;
};

using Loop = void (Cell::*)();

// The slower rank's time, which both ranks get, so that they choose the same numbers of steps.
double time_us(Cell& cell, Loop loop, long steps) {
  const auto start = Clock::now();
  for (long step = 0; step < steps; ++step) (cell.*loop)();
  double us = Microseconds{Clock::now() - start}.count();
  MPI_Allreduce(MPI_IN_PLACE, &us, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return us;
}

// A quarter of the time warms up. Each other quarter gives a mean, in which frequent stalls count,
// and the median of the three leaves out a single one.
double step_us(Cell& cell, Loop loop, double cell_us) {
  std::array<double, 3> means{};
  const double quarter_us = cell_us / 4;
  long steps = 1;
  for (double left_us = quarter_us; left_us > 0;) {
    const double us = time_us(cell, loop, steps);
    left_us -= us;
    const double wanted_us = left_us > 0 ? left_us : quarter_us;
    steps = 1 + static_cast<long>(static_cast<double>(steps) * wanted_us / us);
  }
  for (double& mean : means) mean = time_us(cell, loop, steps) / static_cast<double>(steps);
  std::ranges::sort(means);
  return means[1];
}

double measure(const std::string& text, double cell_us) {
  const std::map<std::string, Loop> loops{{"exchange", &Cell::exchange},
                                          {"allreduce", &Cell::allreduce},
                                          {"put", &Cell::put},
                                          {"send", &Cell::send},
                                          {"get", &Cell::get}};
  const auto loop = loops.find(text.substr(0, text.find(':')));
  int bytes = 0;
  double length_us = 0;
  if (loop == loops.end() || std::sscanf(text.c_str(), "%*[^:]:%d:%lf", &bytes, &length_us) != 2 ||
      bytes < 1) {
    fail("'" + text + "' is not LOOP:BYTES:STEP_US");
  }
  Cell cell{bytes, Microseconds{length_us}};
  const double us = step_us(cell, loop->second, cell_us);
  if (!cell.has_right_data()) fail(text + " delivered wrong data");
  return us;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const double cell_us = argc > 1 ? std::strtod(argv[1], nullptr) : 0;
  if (ranks != 2 || !(cell_us > 0)) fail("needs two ranks, and CELL_US LOOP:BYTES:STEP_US...");
  for (int index = 2; index < argc; ++index) {
    const double us = measure(argv[index], cell_us);
    if (rank == 0) std::printf("cell %s %.4f\n", argv[index], us);
    std::fflush(stdout);
  }
  // Over TCP, MPICH 4.0 can hang if one rank finalizes while the other is still inside a call.
  std::this_thread::sleep_for(std::chrono::milliseconds{10});
  MPI_Finalize();
}
