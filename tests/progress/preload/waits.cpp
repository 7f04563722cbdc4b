// waits FILE GROUP [threads]: ways of waiting for ranks that stay out of MPI until the wait is
// over. The ranks say so through a mapped file, so nothing is timed, and a wait that is not served
// starves.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <functional>
#include <string>

#include "tests/progress/preload/support.hpp"

namespace {

using namespace plain;
using namespace std::chrono_literals;
using Action = std::function<void()>;
using Requests = std::vector<MPI_Request>;

constexpr int kSlots = 1 << 16;

struct Board {
  std::atomic<int> arrivals;
  std::atomic<pid_t> last_process;
} * board;
int rank = 0, last = 0, meetings = 0;
std::vector<long> exposed(kSlots, 7), ones(kSlots, 1), got(kSlots);
MPI_Win window = MPI_WIN_NULL;
Requests requests;

// A barrier outside MPI.
void meet(const std::string& what) {
  ++board->arrivals;
  const int all = ++meetings * (last + 1);
  const char* patience = std::getenv("PATIENCE_MS");
  const auto give_up = Clock::now() + (patience != nullptr ? std::atoi(patience) : 8000) * 1ms;
  while (board->arrivals < all) {
    require(Clock::now() < give_up, ("starved: " + what).c_str());
    last > 1 ? std::this_thread::sleep_for(200us) : void();
  }
}

void wait_all() {
  std::vector<MPI_Status> statuses(requests.size());
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data());
  requests.clear();
}

// Each rank posts, and those that `wait` then do so while the others stay away.
void check(const std::string& name, const Action& post, const Action& wait,
           bool waits = rank == 0) {
  std::ranges::fill(got, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  post();
  meet(name);
  if (waits) wait();
  meet(name);
  wait_all();
}

Action on(int poster, const Action& post) {
  return rank == poster ? post : [] {};
}
void receive(int from, int count = 1, int length = 1) {
  for (int i = 0; i < count; ++i) {
    MPI_Irecv(&got[i * length], length, MPI_LONG, from, 0, MPI_COMM_WORLD,
              &requests.emplace_back());
  }
}
void send(int to, int count = 1, int length = 1, decltype(MPI_Isend)* how = MPI_Issend) {
  for (int i = 0; i < count; ++i) {
    how(ones.data(), length, MPI_LONG, to, 0, MPI_COMM_WORLD, &requests.emplace_back());
  }
}
void fetch(int target) {
  long value = 0;
  MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
  MPI_Fetch_and_op(ones.data(), &value, MPI_LONG, target, 0, MPI_NO_OP, window);
  MPI_Win_unlock(target, window);
  require(value == 7, "the fetched value");
}

void one_sided() {
  const std::pair<const char*, Action> accesses[]{
      {"get", [] { MPI_Get(got.data(), 1, MPI_LONG, last, 0, 1, MPI_LONG, window); }},
      {"large get",
       [] { MPI_Get(got.data(), kSlots / 2, MPI_LONG, last, 0, kSlots / 2, MPI_LONG, window); }},
      {"puts",
       [] {
         for (int i = 1; i < 1000; ++i)
           MPI_Put(ones.data(), 1, MPI_LONG, last, i, 1, MPI_LONG, window);
       }},
      {"adds",
       [] {
         for (int i = 1; i < 200; ++i)
           MPI_Accumulate(ones.data(), 1, MPI_LONG, last, i, 1, MPI_LONG, MPI_SUM, window);
       }},
      {"fetch",
       [] { MPI_Fetch_and_op(ones.data(), got.data(), MPI_LONG, last, 1, MPI_SUM, window); }},
      {"rget", [] {
         MPI_Rget(got.data(), 1, MPI_LONG, last, 0, 1, MPI_LONG, window, &requests.emplace_back());
         wait_all();
       }}};
  const std::pair<const char*, Action> flushes[]{
      {", flush", [] { MPI_Win_flush(last, window); }},
      {", flush_all", [] { MPI_Win_flush_all(window); }},
      {", flush_local", [] { MPI_Win_flush_local(last, window); }}};
  for (const auto& [name, access] : accesses) {
    const auto has_data = [gets = std::string{name}.ends_with("get")] {
      require(!gets || got[0] == 7, "the data of a get");
    };
    for (const auto& [ending, flush] : flushes) {
      check(
          std::string{name} + ending, [] {},
          [&, access = access, flush = flush] {
            MPI_Win_lock_all(0, window);
            access(), flush(), has_data();
            MPI_Win_unlock_all(window);
          });
    }
    check(
        std::string{name} + ", unlock", [] {},
        [&, access = access] {
          MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window);
          access();
          MPI_Win_unlock(last, window);
          has_data();
        });
  }

  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group other = MPI_GROUP_NULL;
  const int partner = last - rank;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &partner, &other);
  check("complete", on(last, [&] { MPI_Win_post(other, 0, window); }), [&] {
    MPI_Win_start(other, 0, window);
    accesses[0].second();
    MPI_Win_complete(window);
  });
  if (rank == last) MPI_Win_wait(window);
  MPI_Group_free(&other);
  MPI_Group_free(&world);
}

void sends() {
  for (const auto& [count, length] : {std::pair{1, 1}, {1, 40}, {1, 8192}, {300, 128}}) {
    const auto post =
        on(last, [count = count, length = length] { receive(MPI_ANY_SOURCE, count, length); });
    for (auto* blocking : {MPI_Send, MPI_Ssend}) {
      check("blocking sends", post, [&, count = count, length = length] {
        for (int i = 0; i < count; ++i)
          blocking(ones.data(), length, MPI_LONG, last, 0, MPI_COMM_WORLD);
      });
    }
    check("sends", post,
          [count = count, length = length] { send(last, count, length, MPI_Isend), wait_all(); });
    require(rank != last || got[count * length - 1] == 1, "the data of a send");
  }

  MPI_Status status;
  int done = 0;
  int which = 0;
  const std::pair<const char*, Action> loops[]{
      {"waitany", [&] { done = 1, MPI_Waitany(1, requests.data(), &which, &status); }},
      {"waitsome", [&] { MPI_Waitsome(1, requests.data(), &done, &which, &status); }},
      {"test", [&] { MPI_Test(requests.data(), &done, &status); }},
      {"testall", [&] { MPI_Testall(1, requests.data(), &done, &status); }},
      {"testany", [&] { MPI_Testany(1, requests.data(), &which, &done, &status); }},
      {"testsome", [&] { MPI_Testsome(1, requests.data(), &done, &which, &status); }},
      {"get_status", [&] { MPI_Request_get_status(requests[0], &done, &status); }},
      {"test and work", [&] { compute_for(50us), MPI_Test(requests.data(), &done, &status); }}};
  for (const auto& [name, step] : loops) {
    check(name, on(last, [] { receive(0); }), [&, step = step] {
      for (send(last), done = 0; done == 0;) step();
    });
  }
}

// The sender's MPI has had to queue them, or must pack them.
void receives() {
  constexpr int kCount = 400;
  constexpr int kLength = 128;
  MPI_Status status;
  const std::pair<const char*, Action> probes[]{
      {"receives", [] {}},
      {"probes", [&] { MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status); }},
      {"loops of probes", [&] {
         for (int found = 0; found == 0;) MPI_Iprobe(last, 0, MPI_COMM_WORLD, &found, &status);
       }}};
  for (const auto& [name, probe] : probes) {
    check(name, on(last, [] { send(0, kCount, kLength, MPI_Isend); }), [&, probe = probe] {
      for (int i = 0; i < kCount; ++i) {
        probe();
        MPI_Recv(got.data(), kLength, MPI_LONG, last, 0, MPI_COMM_WORLD, &status);
      }
    });
  }
  MPI_Datatype gaps = MPI_DATATYPE_NULL;
  MPI_Type_vector(kSlots / 16, 8, 16, MPI_LONG, &gaps);
  MPI_Type_commit(&gaps);
  const auto post = [&] {
    MPI_Isend(ones.data(), 1, gaps, 0, 0, MPI_COMM_WORLD, &requests.emplace_back());
  };
  check("a message with gaps", on(last, post), [] { receive(last, 1, kSlots / 2), wait_all(); });
  MPI_Type_free(&gaps);

#if MPI_VERSION >= 4 && defined(MPICH_VERSION)
  MPI_Request parts = MPI_REQUEST_NULL;
  if (rank == 0)
    MPI_Precv_init(got.data(), 2, kSlots / 2, MPI_LONG, last, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &parts);
  if (rank == last)
    MPI_Psend_init(ones.data(), 2, kSlots / 2, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &parts);
  check("partitions", on(last, [&] { MPI_Start(&parts), MPI_Pready_range(0, 1, parts); }), [&] {
    MPI_Start(&parts);
    for (int arrived = 0; arrived == 0;) MPI_Parrived(parts, 1, &arrived);
  });
  MPI_Wait(&parts, &status);
  MPI_Request_free(&parts);
#endif
}

void collective() {
  const auto post = [] {
    MPI_Iallreduce(ones.data(), got.data(), kSlots, MPI_LONG, MPI_SUM, MPI_COMM_WORLD,
                   &requests.emplace_back());
  };
  check("iallreduce", post, wait_all);
  require(got.back() == last + 1, "the sum");
}

void crowd() {
  check(
      "several for one", [] {}, [] { fetch(last); }, rank != last);
  check(
      "one for several", [] { rank == 0 ? void() : receive(0); },
      [] {
        for (int other = 1; other <= last; ++other) send(other);
        wait_all();
      });
  check(
      "a chain", on(last, [] { receive(last - 1); }),
      [] {
        if (rank > 0) receive(rank - 1);
        send(rank + 1), wait_all();
      },
      rank != last);
  check(
      "a cycle", [] { receive((rank + last) % (last + 1)); },
      [] {
        for (int round = 0; round < 50; ++round)
          compute_for(rank * 20us), fetch((rank + 1) % (last + 1));
        send((rank + 1) % (last + 1)), wait_all();
      },
      true);
  collective();
}

// Rank 0 stops the last, which it has named, and is still served by rank 1.
void stopped() {
  if (rank == last) board->last_process = getpid();
  check(
      "before the stop", [] {}, [] { fetch(last); });
  check("beside a stopped rank", on(1, [] { receive(0, 20); }), [] {
    kill(board->last_process, SIGSTOP);
    for (int i = 0; i < 20; ++i) compute_for(200us), send(1), wait_all();
    kill(board->last_process, SIGCONT);
    fetch(last);
  });
}

// Without a thread, its post must not wait for the target.
void post_a_get() {
  MPI_Win_lock_all(0, window);
  const auto post = [] {
    MPI_Rget(got.data(), kSlots, MPI_LONG, last, 0, kSlots, MPI_LONG, window,
             &requests.emplace_back());
  };
  post(), wait_all();  // Which connects.
  check(
      "the post of a get", [] {}, post);
  MPI_Win_unlock_all(window);
  require(rank != 0 || got.back() == 7, "the data of a get");
}

// With no window, and on two hosts no connection yet.
void first_message() {
  if (rank == last) send(0, 1, 1, MPI_Isend);
  meet("the first message");
  if (rank == 0) receive(last), wait_all();
  meet("the first message");
  wait_all();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string group = argv[2];
  const int file = open(argv[1], O_RDWR | O_CREAT, 0600);
  require(ftruncate(file, sizeof *board) == 0, "the file");
  board = static_cast<Board*>(
      mmap(nullptr, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  int level = argc > 3 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  rank = rank_in();
  last = size_of() - 1;
  if (group == "first") first_message();
  MPI_Win_create(exposed.data(), kSlots * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  const auto run = [&] {
    if (group == "pair") one_sided(), sends(), receives(), collective();
    if (group == "rget") post_a_get();
    if (group == "crowd") crowd();
    if (group == "stopped") stopped();
  };
  level == MPI_THREAD_MULTIPLE ? std::thread{run}.join() : run();
  MPI_Win_free(&window);
  if (rank == 0) std::puts("done");
  MPI_Finalize();
}
