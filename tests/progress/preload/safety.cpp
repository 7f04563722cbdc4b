// safety CASE [ARGUMENT]: correct programs that a thread inside MPI could make end differently.
#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <cmath>
#include <csignal>
#include <fstream>
#include <functional>
#include <limits>
#include <map>
#include <string>

#include "tests/progress/eventually.hpp"
#include "tests/progress/preload/support.hpp"

namespace {

using namespace plain;
using namespace std::chrono_literals;

template <class Function>
Function* function_in(void* library, const char* name) {
  require(library != nullptr, "dlopen");
  void* address = dlsym(library, name);
  require(address != nullptr, name);
  return reinterpret_cast<Function*>(address);
}

void count_ranks(const std::string&) {
  int count = 1;
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  require(count == size_of(), "the job's first collective");
}

// With a receive outstanding, so that the thread has every reason to poll beside these calls.
void exchange_through(decltype(MPI_Sendrecv)* sendrecv) {
  std::vector<int> pending(kLargeCount);
  std::vector<int> out(1 << 13);
  std::vector<int> in(out.size());
  const int peer = 1 - rank_in();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(pending.data(), kLargeCount, MPI_INT, peer, 1, MPI_COMM_WORLD, &request);
  for (int round = 0; round < 2000; ++round) {
    out.back() = round;
    sendrecv(out.data(), 1 << 13, MPI_INT, peer, 0, in.data(), 1 << 13, MPI_INT, peer, 0,
             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    require(in.back() == round, "the exchange");
  }
  MPI_Send(out.data(), 1, MPI_INT, peer, 1, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  require_progress();
}

void call_by_handle(const std::string& mpi) {
  exchange_through(
      function_in<decltype(MPI_Sendrecv)>(dlopen(mpi.c_str(), RTLD_NOW), "MPI_Sendrecv"));
}

// The plug-in gives the MPI_Sendrecv that it is bound to.
void call_plug_in(const std::string& path) {
  void* plug_in = dlopen(path.c_str(), RTLD_NOW | RTLD_DEEPBIND);
  auto* sendrecv = function_in<decltype(MPI_Sendrecv)*()>(plug_in, "bound_sendrecv")();
  exchange_through(sendrecv);
}

// Stays out of MPI until the sum is there, so it is the thread that adds.
double sum_in_the_background(double own) {
  const std::vector<double> parts(kLargeCount, own);
  std::vector<double> sums(kLargeCount);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(parts.data(), sums.data(), kLargeCount, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                 &request);
  const volatile double* ends[] = {&sums.front(), &sums.back()};
  require(eventually([&] { return *ends[0] >= 1 && *ends[1] >= 1; }), "starved");
  std::this_thread::sleep_for(20ms);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  require(std::ranges::count(sums, sums[0]) == kLargeCount, "all sums are alike");
  return sums[0];
}

// main() has switched a trap on before MPI_Init.
void change_modes(const std::string&) {
  fedisableexcept(FE_OVERFLOW);
  require(std::isinf(sum_in_the_background(std::numeric_limits<double>::max())), "the overflow");
  const double tiny_or_one = rank_in() == 0 ? 1e-40 : 1;
  fesetround(FE_UPWARD);
  require(sum_in_the_background(tiny_or_one) > 1, "rounding upward");
  fesetround(FE_TONEAREST);
  require(sum_in_the_background(tiny_or_one) == 1, "rounding to the nearest");
}

// The library stands in for a GPU's, and is loaded after MPI_Init.
void choose_devices(const std::string& path) {
  int word = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  const auto small_message = [&] {
    MPI_Irecv(&word, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  for (int i = 0; i < 3; ++i) small_message();  // These take the fast path by now.
  void* library = dlopen(path.c_str(), RTLD_NOW);
  small_message();
  for (const long device : {3, 5}) {
    function_in<void(long)>(library, "choose")(device);
    if (path.find("hip") != path.npos) {
      require(device == 5 || function_in<long()>(library, "calls")() == 0, "we started HIP");
      function_in<int(int)>(library, "hipSetDevice")(static_cast<int>(device));
    }
    small_message();
    auto* chosen_elsewhere = function_in<long()>(library, "chosen_by_other_threads");
    require(eventually([&] { return chosen_elsewhere() == device; }), "the thread's device");
  }
  require(function_in<long()>(library, "relaxed_elsewhere")() == 1, "the thread's capture mode");
}

// Stays out of MPI until the file has the last byte of all.
void write_in_the_background(const std::string& path) {
  constexpr int kStripe = 1024;
  constexpr int kStripes = 512;
  MPI_Datatype stripes = MPI_DATATYPE_NULL;
  MPI_Type_vector(kStripes, kStripe, kStripe * size_of(), MPI_CHAR, &stripes);
  MPI_Type_commit(&stripes);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                &file);
  MPI_File_set_view(file, MPI_Offset{rank_in()} * kStripe, MPI_CHAR, stripes, "native",
                    MPI_INFO_NULL);
  const std::string letters(std::size_t{kStripe} * kStripes, static_cast<char>('a' + rank_in()));
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_File_iwrite_all(file, letters.data(), kStripe * kStripes, MPI_CHAR, &request);
  require(eventually([&] {
            std::ifstream written{path};
            return written.seekg(kStripe * kStripes * size_of() - 1).get() == 'a' + size_of() - 1;
          }),
          "starved");
  std::this_thread::sleep_for(20ms);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

// The ranks' threads get different times between the accesses, and so to different stages.
void write_in_several_ways(const std::string& path) {
  constexpr int kCount = 1 << 14;
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                &file);
  const std::vector<int> data(kCount, rank_in() + 1);
  const auto place = [](int block) {
    return MPI_Offset{block * size_of() + rank_in()} * kCount * 4;
  };
  for (int round = 0; round < 20; ++round) {
    MPI_Request requests[3];
    MPI_File_iwrite_at_all(file, place(0), data.data(), kCount, MPI_INT, &requests[0]);
    compute_for((round + rank_in()) % 2 * 2ms);
    MPI_File_iwrite_at_all(file, place(1), data.data(), kCount, MPI_INT, &requests[1]);
    MPI_File_iwrite_at(file, place(2), data.data(), kCount, MPI_INT, &requests[2]);
    compute_for(2ms);
    for (MPI_Request& request : requests) {
      for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
  }
  MPI_File_close(&file);
}

// Rank 1 posts the first access at once or after its receive, which needs rank 0's second post to
// return. Rank 0's accesses lie behind rank 1's, which makes MPI-IO exchange data in stages.
void receive_between_posts(const std::string& path, bool posts_first, bool polls) {
  constexpr int kCount = 1 << 14;
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                &file);
  const std::vector<int> data(kCount, rank_in() + 1);
  MPI_Request requests[2];
  const auto post = [&](int block) {
    const MPI_Offset place = MPI_Offset{2 * block + 1 - rank_in()} * kCount * 4;
    MPI_File_iwrite_at_all(file, place, data.data(), kCount, MPI_INT, &requests[block]);
  };
  if (rank_in() == 0) {
    post(0);
    compute_for(5ms);
    post(1);
    MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    if (posts_first) post(0);
    for (int found = 0; polls && found == 0;) {
      MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!posts_first) post(0);
    post(1);
  }
  for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

void receive_between_posts_in_every_way(const std::string& path) {
  receive_between_posts(path + "0", false, false);
  receive_between_posts(path + "1", true, false);
  receive_between_posts(path + "2", true, true);
}

// The target is served in short bursts, between which UCX's flush of a whole worker may end early.
void get_and_flush(const std::string&) {
  constexpr int kGets = 4;
  constexpr int kCount = 1 << 16;
  std::vector<int> exposed(std::size_t{kGets} * kCount, 7);
  std::vector<int> fetched(exposed.size());
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(exposed.data(), std::ssize(exposed) * 4, 4, MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  MPI_Win_lock_all(0, window);
  for (int epoch = 0; epoch < 100; ++epoch) {
    std::ranges::fill(fetched, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in() == 1) {
      std::this_thread::sleep_for(3ms);
      continue;
    }
    for (MPI_Aint at = 0; at < std::ssize(fetched); at += kCount) {
      MPI_Get(&fetched[at], kCount, MPI_INT, 1, at, kCount, MPI_INT, window);
    }
    MPI_Win_flush_all(window);
    require(fetched.back() == 7 && fetched == exposed, "the flush ended before the data came");
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

// From two threads, while a timer's signals interrupt, and while the thread has work.
void use_poll(const std::string&) {
  std::signal(SIGALRM, [](int) {});
  const auto own_calls = [] {
    int ends[2];
    require(pipe(ends) == 0 && write(ends[1], "x", 1) == 1, "pipe");
    pollfd asked[] = {{ends[0], POLLIN, 0}, {-1, POLLIN, 0}};
    require(poll(asked, 2, -1) == 1 && asked[0].revents == POLLIN, "poll");
    const int set = epoll_create1(0);
    epoll_event event{EPOLLIN, {.u32 = 7}};
    epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event);
    require(epoll_wait(set, &event, 1, -1) == 1 && event.data.u32 == 7, "epoll_wait");
    require(epoll_wait(ends[0], &event, 1, 0) == -1 && errno == EINVAL, "epoll_wait's error");
  };
  std::jthread{own_calls}.join();
  own_calls();
  const itimerval often{{0, 500}, {0, 500}};
  setitimer(ITIMER_REAL, &often, nullptr);
  require(poll(nullptr, 0, 20000) == -1 && errno == EINTR,
          "a signal interrupts the program's poll");
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
  require_progress();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(const std::string&)>> cases{
      {"count", count_ranks},
      {"handle", call_by_handle},
      {"plug_in", call_plug_in},
      {"gets", get_and_flush},
      {"modes", change_modes},
      {"devices", choose_devices},
      {"file", write_in_the_background},
      {"files", write_in_several_ways},
      {"file_and_receive", receive_between_posts_in_every_way},
      {"poll", use_poll}};
  const std::string name = argv[1];
  if (name == "modes") feenableexcept(FE_OVERFLOW);
  int level = 0;
  std::getenv("THREADED") != nullptr ? MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level)
                                     : MPI_Init(&argc, &argv);
  cases.at(name)(argc > 2 ? argv[2] : "");
  const bool speaks = rank_in() == 0;
  MPI_Finalize();
  if (speaks) std::puts("done");
}
