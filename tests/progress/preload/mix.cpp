// mix SEED SECONDS THREADS: a random sequence of point-to-point, collective and one-sided
// operations with checked data. All ranks draw the same sequence, and each its own pauses.
#include <algorithm>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/progress/preload/support.hpp"

namespace {

using namespace plain;
using Data = std::vector<long>;

constexpr int kMostCount = 1 << 15;

class Mixer {
 public:
  explicit Mixer(unsigned seed) : shared_{seed}, own_{seed * 1000 + rank_ + 1} {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm_);
    MPI_Win_create(memory_.data(), kMostCount * sizeof(long), sizeof(long), MPI_INFO_NULL, comm_,
                   &window_);
  }
  ~Mixer() {
    MPI_Win_free(&window_);
    MPI_Comm_free(&comm_);
  }

  void run(std::chrono::duration<double> time) {
    const auto end = Clock::now() + time;
    for (int more = 1; more != 0; MPI_Bcast(&more, 1, MPI_INT, 0, comm_)) {
      for (int i = 0; i < 8; ++i) step();
      more = Clock::now() < end ? 1 : 0;
    }
  }
  [[nodiscard]] long steps() const { return steps_; }

 private:
  int draw(int choices) { return static_cast<int>(shared_() % choices); }
  void pause() {
    if (own_() % 2 == 0) compute_for(std::chrono::microseconds{own_() % (1U << own_() % 12)});
  }
  [[nodiscard]] long value(int rank, int i) const { return steps_ * 1000003 + rank * 101L + i; }
  [[nodiscard]] Data data_of(int rank) const {
    Data data(count_);
    for (int i = 0; i < count_; ++i) data[i] = value(rank, i);
    return data;
  }

  void step() {
    ++steps_;
    count_ = 1 + draw(1 << draw(16));
    const int shift = 1 + draw(size_ - 1);
    to_ = (rank_ + shift) % size_;
    from_ = (rank_ + size_ - shift) % size_;
    const int family = draw(3);
    const int variant = draw(4);
    pause();
    family == 0 ? exchange(variant) : family == 1 ? reduce(variant) : access(variant);
  }

  void complete(std::vector<MPI_Request> requests) {
    const int count = static_cast<int>(requests.size());
    std::vector<MPI_Status> statuses(count);
    std::vector<int> positions(count);
    pause();
    const unsigned way = own_() % 4;
    for (int left = count, done = 0; left > 0; left -= done) {
      if (way == 0) {
        MPI_Waitall(done = count, requests.data(), statuses.data());
      } else if (way == 1) {
        MPI_Waitsome(count, requests.data(), &done, positions.data(), statuses.data());
      } else if (way == 2) {
        MPI_Testany(count, requests.data(), positions.data(), &done, MPI_STATUS_IGNORE);
      } else {
        MPI_Testsome(count, requests.data(), &done, positions.data(), statuses.data());
      }
      if (done == 0) std::this_thread::yield();
    }
    for (MPI_Request& request : requests) {
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
  }

  void exchange(int variant) {
    const Data out = data_of(rank_);
    Data in(count_);
    std::vector<MPI_Request> requests(2, MPI_REQUEST_NULL);
    if (variant == 0) {
      MPI_Sendrecv(out.data(), count_, MPI_LONG, to_, 0, in.data(), count_, MPI_LONG, from_, 0,
                   comm_, MPI_STATUS_IGNORE);
    } else if (variant == 1) {
      MPI_Irecv(in.data(), count_, MPI_LONG, MPI_ANY_SOURCE, tag(), comm_, requests.data());
      MPI_Ssend(out.data(), count_, MPI_LONG, to_, tag(), comm_);
      complete({requests[0]});
    } else {
      const bool persistent = variant == 2;
      (persistent ? MPI_Recv_init : MPI_Irecv)(in.data(), count_, MPI_LONG, from_, 0, comm_,
                                               requests.data());
      (persistent ? MPI_Send_init : MPI_Isend)(out.data(), count_, MPI_LONG, to_, 0, comm_,
                                               &requests[1]);
      if (persistent) MPI_Startall(2, requests.data());
      complete(requests);
    }
    require(in == data_of(from_), "a message's data");
  }
  // A wildcard must not match the message of a rank that is some steps ahead.
  [[nodiscard]] int tag() const { return 1 + static_cast<int>(steps_ % 30000); }

  void reduce(int variant) {
    const Data out = data_of(rank_);
    Data in = out;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Op op = MPI_MAX;
    const auto larger = [](void* a, void* b, int* count, MPI_Datatype*) {
      auto* result = static_cast<long*>(b);
      for (int i = 0; i < *count; ++i) result[i] = std::max(result[i], static_cast<long*>(a)[i]);
    };
    if (variant == 3) MPI_Op_create(larger, 1, &op);
    if (variant == 0) {
      MPI_Allreduce(out.data(), in.data(), count_, MPI_LONG, op, comm_);
    } else {
      variant == 1 ? MPI_Ibcast(in.data(), count_, MPI_LONG, size_ - 1, comm_, &request)
                   : MPI_Iallreduce(out.data(), in.data(), count_, MPI_LONG, op, comm_, &request);
      complete({request});
    }
    if (variant == 3) MPI_Op_free(&op);
    require(in == data_of(size_ - 1), "a collective's data");
  }

  // Writes to one rank's memory and reads it back, with that rank perhaps outside MPI.
  void access(int variant) {
    const Data out = data_of(rank_);
    Data in(count_);
    MPI_Barrier(comm_);
    pause();
    variant % 2 == 0 ? MPI_Win_lock(MPI_LOCK_EXCLUSIVE, to_, 0, window_)
                     : MPI_Win_lock_all(0, window_);
    if (variant < 2) {
      MPI_Put(out.data(), count_, MPI_LONG, to_, 0, count_, MPI_LONG, window_);
      pause();
      MPI_Win_flush(to_, window_);
      MPI_Get(in.data(), count_, MPI_LONG, to_, 0, count_, MPI_LONG, window_);
      // Under a lock on one target, Open MPI 5.0.11 returns from the second before the data is in.
      variant == 0 ? MPI_Win_flush_local(to_, window_) : MPI_Win_flush_local_all(window_);
    } else {
      MPI_Accumulate(out.data(), count_, MPI_LONG, to_, 0, count_, MPI_LONG, MPI_REPLACE, window_);
      MPI_Win_flush_all(window_);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Rget(in.data(), count_, MPI_LONG, to_, 0, count_, MPI_LONG, window_, &request);
      complete({request});
    }
    require(in == out, "a window's data");
    variant % 2 == 0 ? MPI_Win_unlock(to_, window_) : MPI_Win_unlock_all(window_);
  }

  const int rank_ = rank_in();
  const int size_ = size_of();
  std::mt19937 shared_, own_;
  Data memory_ = Data(kMostCount);
  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Win window_ = MPI_WIN_NULL;
  long steps_ = 0;
  int count_ = 0, to_ = 0, from_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  require(argc == 4, "usage: mix SEED SECONDS THREADS");
  const std::chrono::duration<double> time{std::stod(argv[2])};
  const auto seed = static_cast<unsigned>(std::stoul(argv[1]));
  int provided = 0;
  const bool threaded = std::stoi(argv[3]) > 1;
  MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  {
    Mixer first{seed};
    if (threaded) {
      Mixer second{seed + 1};
      const std::jthread beside{[&] { second.run(time); }};
      first.run(time);
    } else {
      first.run(time);
    }
    if (rank_in() == 0) std::printf("%ld steps\n", first.steps());
  }
  MPI_Finalize();
}
