// starved CASE [ARGUMENT]: the last rank stays out of MPI until rank 0's operations have reached
// it, so each case ends only if a thread makes progress.
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/progress/preload/support.hpp"

namespace {

using namespace plain;

constexpr long kOperations = 40;

// On a communicator in reverse order, so that its ranks are not those of MPI_COMM_WORLD.
struct Counter {
  Counter() {
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank_in(), &comm);
    MPI_Win_create(cells, sizeof cells, sizeof(long), MPI_INFO_NULL, comm, &window);
  }
  ~Counter() {
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
  }
  void add() const { MPI_Accumulate(&kOne, 1, MPI_LONG, kTarget, 0, 1, MPI_LONG, MPI_SUM, window); }
  [[nodiscard]] MPI_Request fetch_and_add(long& old) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Rget_accumulate(&kOne, 1, MPI_LONG, &old, 1, MPI_LONG, kTarget, 0, 1, MPI_LONG, MPI_SUM,
                        window, &request);
    return request;
  }

  static constexpr int kTarget = 0;
  static constexpr long kOne = 1;
  alignas(16) long cells[2] = {};
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Win window = MPI_WIN_NULL;
};

void add_once(const Counter& counter, const std::string& how, long expected) {
  long old = expected;
  if (how == "flush" || how == "flush_all") {
    counter.add();
    how == "flush" ? MPI_Win_flush(Counter::kTarget, counter.window)
                   : MPI_Win_flush_all(counter.window);
  } else if (how == "unlock") {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, Counter::kTarget, 0, counter.window);
    counter.add();
    MPI_Win_unlock(Counter::kTarget, counter.window);
  } else if (how == "wait") {
    MPI_Request request = counter.fetch_and_add(old);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Request request = counter.fetch_and_add(old);
    for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  require(old == expected, "the counter's old value");
}

void passive(const std::string& how) {
  const Counter counter;
  const bool origin = rank_in() == 0;
  const bool one_epoch = origin && how != "unlock";
  if (one_epoch) MPI_Win_lock_all(0, counter.window);
  if (origin) add_once(counter, how, 0);  // Some MPIs connect, or lock, at the first operation.
  MPI_Barrier(MPI_COMM_WORLD);
  for (long i = 1; origin && i < kOperations; ++i) {
    compute_for(std::chrono::milliseconds{1});
    add_once(counter, how, i);
  }
  if (rank_in(counter.comm) == Counter::kTarget) compute_until(counter.cells[0], kOperations);
  if (one_epoch) MPI_Win_unlock_all(counter.window);
}

void passive_every_way(const std::string&) {
  for (const char* how : {"flush", "flush_all", "unlock", "wait", "test"}) passive(how);
}

// Neither side is inside MPI while the message moves.
void message(bool persistent) {
  const bool sender = rank_in() == 0;
  std::vector<int> data(kLargeCount);
  MPI_Request request = MPI_REQUEST_NULL;
  const auto post = [&](auto send, auto receive) {
    sender ? send(data.data(), kLargeCount, MPI_INT, 1, 0, MPI_COMM_WORLD, &request)
           : receive(data.data(), kLargeCount, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  };
  if (persistent) post(MPI_Send_init, MPI_Recv_init);
  for (int round = 1; round <= 2; ++round) {
    data.assign(kLargeCount, sender ? round : 0);
    if (sender) compute_for(std::chrono::milliseconds{10});
    persistent ? void(MPI_Start(&request)) : post(MPI_Isend, MPI_Irecv);
    if (!sender) compute_until(data.back(), round);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(data.front() == round, "the message");
  }
  if (persistent) MPI_Request_free(&request);
}

void collective() {
  const std::vector<int> ones(kLargeCount, 1);
  std::vector<int> sums(kLargeCount);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(ones.data(), sums.data(), kLargeCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  compute_until(sums.back(), size_of());
  compute_until(sums.front(), size_of());
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void nonblocking(const std::string&) {
  message(false);
  message(true);
  collective();
}

void wait_in_callback(MPI_Request& request) {
  const auto wait = [](MPI_Comm, int, void* pending, void*) {
    return MPI_Wait(static_cast<MPI_Request*>(pending), MPI_STATUS_IGNORE);
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, wait, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &request);
  MPI_Comm_delete_attr(MPI_COMM_SELF, key);
}

// The program's own reduction must run on the program's thread, and progress must then resume.
void user_op(const std::string& how) {
  static const std::thread::id main_thread = std::this_thread::get_id();
  const auto add = [](void* in, void* out, int* count, MPI_Datatype*) {
    require(std::this_thread::get_id() == main_thread, "the reduction ran on another thread");
    for (int i = 0; i < *count; ++i) static_cast<int*>(out)[i] += static_cast<int*>(in)[i];
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(add, 1, &op);
  const std::vector<int> ones(1024, 1);
  std::vector<int> sums(ones.size());
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 0) compute_for(std::chrono::milliseconds{20});
  MPI_Iallreduce(ones.data(), sums.data(), 1024, MPI_INT, op, MPI_COMM_WORLD, &request);
  compute_for(std::chrono::milliseconds{100});
  how == "callback" ? wait_in_callback(request) : void(MPI_Wait(&request, MPI_STATUS_IGNORE));
  require(sums.back() == size_of(), "the reduction");
  MPI_Op_free(&op);
  passive("flush");
}

void beside_blocked_receive(const std::string&) {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  int word = 0;
  std::thread listener{
      [&] { MPI_Recv(&word, 1, MPI_INT, 1 - rank_in(), 0, own, MPI_STATUS_IGNORE); }};
  message(false);
  const int stop = 7;
  MPI_Send(&stop, 1, MPI_INT, 1 - rank_in(), 0, own);
  listener.join();
  require(word == stop, "the listener's message");
  MPI_Comm_free(&own);
  collective();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(const std::string&)>> cases{
      {"passive", passive},
      {"passive_every_way", passive_every_way},
      {"nonblocking", nonblocking},
      {"user_op", user_op},
      {"threads", beside_blocked_receive}};
  const std::string name = argv[1];
  int provided = 0;
  name == "threads" ? MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided)
                    : MPI_Init(&argc, &argv);
  cases.at(name)(argc > 2 ? argv[2] : "");
  if (rank_in() == 0) std::puts("done");
  MPI_Finalize();
}
