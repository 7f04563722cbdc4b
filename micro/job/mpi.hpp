// Thin owners of MPI's handles, and the few collectives that the harness needs for itself.
#pragma once

#include <mpi.h>

#include <chrono>
#include <span>
#include <string>
#include <vector>

namespace overlap::micro {

// Such as "Open MPI v4.1.4". It may be called before MPI_Init.
std::string mpi_version();
std::string mpi_error_text(int result);
[[noreturn]] void throw_mpi_error(int result, const char* call);

// A call of MPI 4 by its name less "MPI_", or its MPIX_ forerunner; null if this MPI has neither.
// No macro tells: Open MPI 5 has many, and calls itself MPI 3.1.
void* find_call(const std::string& name);

// Takes an MPI call, and names it if it fails.
#define OVERLAP_CHECK(call)                                                      \
  do {                                                                           \
    if (const int mpi_result = (call); mpi_result != MPI_SUCCESS) [[unlikely]] { \
      ::overlap::micro::throw_mpi_error(mpi_result, #call);                      \
    }                                                                            \
  } while (false)

// MPI_COMM_WORLD.
class Comm {
 public:
  // With a `nap`, the harness's own waits sleep between tests: on oversubscribed CPUs a rank that
  // spins keeps the one that it waits for from running.
  explicit Comm(std::chrono::microseconds nap = {});

  operator MPI_Comm() const { return MPI_COMM_WORLD; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // Collective: replaces each value by the largest among the ranks.
  void max(std::span<double> values) const { reduce(values, MPI_MAX); }
  [[nodiscard]] double max(double value) const;
  void sum(std::span<double> values) const { reduce(values, MPI_SUM); }
  // Collective. Rank 0 gets all ranks' values, in the order of the ranks.
  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const;
  void barrier() const { static_cast<void>(max(0)); }
  // Lets others run, for a moment, in a loop that waits.
  void idle() const;

 private:
  void reduce(std::span<double> values, MPI_Op op) const;
  void wait(MPI_Request& request) const;

  int rank_ = 0;
  int size_ = 0;
  std::chrono::microseconds nap_;
};

// Keeps the CPU busy, outside MPI, until that much time has passed.
void spin_for(std::chrono::duration<double, std::micro> time);

// How a rank waits for its requests. The last three are loops round a call that does not wait.
enum class Completion { waitall, waitany, testall, get_status, test_and_work };

class Requests {
 public:
  // For the next call to fill. The storage is kept, so only the first round allocates.
  MPI_Request* slot() { return &requests_.emplace_back(MPI_REQUEST_NULL); }
  // These two forget the requests once they are complete.
  void wait(Completion how = Completion::waitall) {
    if (requests_.empty()) return;  // As after a blocking call, whose latency this is part of.
    if (how != Completion::waitall) poll(how);
    wait_and_keep();
    requests_.clear();
  }
  bool test();

  // For persistent requests, which stay until they are freed.
  MPI_Request& front() { return requests_.front(); }
  void start();
  void wait_and_keep();
  bool test_and_keep();
  void free();

 private:
  void poll(Completion how);
  [[nodiscard]] int count() const { return static_cast<int>(requests_.size()); }

  std::vector<MPI_Request> requests_;
};

// A receive that nothing matches, for a rank that must drive MPI but has no request of its own.
// Every test of it runs the MPI's engine, which a probe does not.
class IdleReceive {
 public:
  IdleReceive() = default;
  ~IdleReceive();
  IdleReceive(const IdleReceive&) = delete;
  IdleReceive& operator=(const IdleReceive&) = delete;

  void test();

 private:
  MPI_Request request_ = MPI_REQUEST_NULL;  // Posted by the first test.
};

}  // namespace overlap::micro
