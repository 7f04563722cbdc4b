#include "micro/job/mpi.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace overlap::micro {
namespace {

// A variable, because GCC takes MPICH's MPI_STATUSES_IGNORE for an array of no elements.
MPI_Status* const volatile kNoStatuses = MPI_STATUSES_IGNORE;

}  // namespace

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  OVERLAP_CHECK(MPI_Get_library_version(text.data(), &length));
  const std::string_view all{text.data()};
  std::istringstream words{std::string{all.substr(0, all.find_first_of(",\n"))}};
  std::string version;
  for (std::string word; words >> word;) {
    if (word != "Version:") version.append(version.empty() ? "" : " ").append(word);
  }
  return version;
}

std::string mpi_error_text(int result) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  return text.data();
}

void throw_mpi_error(int result, const char* call) {
  const std::string_view expression{call};
  throw std::runtime_error{fmt::format("{} failed: {}", expression.substr(0, expression.find('(')),
                                       mpi_error_text(result))};
}

void* find_call(const std::string& name) {
  void* standard = dlsym(RTLD_DEFAULT, ("MPI_" + name).c_str());
  return standard != nullptr ? standard : dlsym(RTLD_DEFAULT, ("MPIX_" + name).c_str());
}

Comm::Comm(std::chrono::microseconds nap) : nap_{nap} {
  OVERLAP_CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
  OVERLAP_CHECK(MPI_Comm_size(MPI_COMM_WORLD, &size_));
}

void Comm::reduce(std::span<double> values, MPI_Op op) const {
  const int count = static_cast<int>(values.size());
  if (nap_.count() == 0) {
    OVERLAP_CHECK(MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, op, *this));
    return;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  OVERLAP_CHECK(
      MPI_Iallreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, op, *this, &request));
  wait(request);
}

std::vector<double> Comm::gather(std::span<const double> values) const {
  const int count = static_cast<int>(values.size());
  std::vector<double> all(rank_ == 0 ? values.size() * size_ : 0);
  MPI_Request request = MPI_REQUEST_NULL;
  OVERLAP_CHECK(MPI_Igather(values.data(), count, MPI_DOUBLE, all.data(), count, MPI_DOUBLE, 0,
                            *this, &request));
  wait(request);
  return all;
}

void Comm::wait(MPI_Request& request) const {
  // A test may handle a single message, and other ranks may be waiting for many.
  constexpr int kTestsBetweenNaps = 32;
  for (int done = 0, tests = 1; done == 0; ++tests) {
    if (tests % kTestsBetweenNaps == 0) idle();
    OVERLAP_CHECK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  }
}

double Comm::max(double value) const {
  max({&value, 1});
  return value;
}

void Comm::idle() const {
  nap_.count() == 0 ? std::this_thread::yield() : std::this_thread::sleep_for(nap_);
}

void spin_for(std::chrono::duration<double, std::micro> time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) continue;
}

// Returns when all are complete, though some may not have been released.
void Requests::poll(Completion how) {
  // A program that does a little work while it waits.
  constexpr std::chrono::microseconds kWorkBetweenTests{20};
  if (how == Completion::waitany) {
    for (int left = count(), index = 0; left > 0; --left) {
      OVERLAP_CHECK(MPI_Waitany(count(), requests_.data(), &index, MPI_STATUS_IGNORE));
    }
  } else if (how == Completion::get_status) {
    for (MPI_Request request : requests_) {
      for (int done = 0; done == 0;) {
        OVERLAP_CHECK(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
      }
    }
  } else {
    while (!test()) {
      if (how == Completion::test_and_work) spin_for(kWorkBetweenTests);
    }
  }
}

bool Requests::test() {
  int done = 0;
  OVERLAP_CHECK(MPI_Testall(count(), requests_.data(), &done, kNoStatuses));
  if (done != 0) requests_.clear();
  return done != 0;
}

// One by one, because MPICH 4.0's MPI_Testall fails on a persistent collective.
bool Requests::test_and_keep() {
  int done = 1;
  for (MPI_Request& request : requests_) {
    if (done != 0) OVERLAP_CHECK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  }
  return done != 0;
}

void Requests::start() {
  if (!requests_.empty()) OVERLAP_CHECK(MPI_Startall(count(), requests_.data()));
}

void Requests::wait_and_keep() {
  if (!requests_.empty()) OVERLAP_CHECK(MPI_Waitall(count(), requests_.data(), kNoStatuses));
}

void Requests::free() {
  for (MPI_Request& request : requests_) MPI_Request_free(&request);
  requests_.clear();
}

IdleReceive::~IdleReceive() {
  if (request_ == MPI_REQUEST_NULL) return;
  MPI_Cancel(&request_);
  MPI_Wait(&request_, MPI_STATUS_IGNORE);
}

void IdleReceive::test() {
  constexpr int kUnusedTag = 32000;
  if (request_ == MPI_REQUEST_NULL) {
    const Comm comm;
    OVERLAP_CHECK(MPI_Irecv(nullptr, 0, MPI_BYTE, comm.rank(), kUnusedTag, comm, &request_));
  }
  int done = 0;
  OVERLAP_CHECK(MPI_Test(&request_, &done, MPI_STATUS_IGNORE));
}

}  // namespace overlap::micro
