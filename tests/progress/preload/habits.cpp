// habits CASE [ARGUMENT...]: things that programs do, and that the preload must not disturb.
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "tests/progress/eventually.hpp"
#include "tests/progress/preload/support.hpp"

namespace {

using namespace plain;
using namespace std::chrono_literals;
using Arguments = std::vector<std::string>;

void show_level(const Arguments& arguments) {
  const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                        MPI_THREAD_MULTIPLE};
  int provided = MPI_THREAD_SINGLE;
  arguments.size() > 2
      ? MPI_Init_thread(nullptr, nullptr, levels[std::stoi(arguments[2])], &provided)
      : MPI_Init(nullptr, nullptr);
  int queried = -1;
  MPI_Query_thread(&queried);
  if (rank_in() == 0)
    std::printf("%td %td\n", std::ranges::find(levels, provided) - levels,
                std::ranges::find(levels, queried) - levels);
  MPI_Finalize();
}

// Prints whether Open MPI's internal locks are on.
// Prints those of the named functions that do not lead into libprogress.
void show_unwrapped(const Arguments& arguments) {
  std::ifstream names{arguments.at(2)};
  for (std::string name; names >> name;) {
    void* const address = dlsym(RTLD_DEFAULT, name.c_str());
    require(address != nullptr, name.c_str());
    char** const where = backtrace_symbols(&address, 1);  // dladdr would name the MPI.
    if (std::strstr(*where, "libprogress") == nullptr) std::puts(name.c_str());
    std::free(where);
  }
}

void use_sessions(const Arguments&) {
#ifdef MPI_SESSION_NULL
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_create_from_group(group, "habits", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  int count = 1;
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm);
  if (rank_in(comm) == 0) std::printf("%d ranks\n", count);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
#else
  std::puts("no sessions");
#endif
}

void write_and_read(const Arguments& arguments) {
  constexpr int kCount = 4096;
  std::vector<int> data(kCount);
  std::iota(data.begin(), data.end(), rank_in() * kCount);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, arguments[2].c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR,
                MPI_INFO_NULL, &file);
  const auto offset = [](int rank) { return MPI_Offset{rank} * kCount * MPI_Offset{sizeof(int)}; };
  MPI_File_write_at_all(file, offset(rank_in()), data.data(), kCount, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_sync(file);
  const int next = (rank_in() + 1) % size_of();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_File_iread_at_all(file, offset(next), data.data(), kCount, MPI_INT, &request);
  compute_for(20ms);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  require(data.back() == (next + 1) * kCount - 1, "the file's data");
  MPI_File_close(&file);
}

// The arguments after the case are the command that starts the child.
void spawn(const Arguments& arguments) {
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_get_parent(&other);
  std::vector<int> data(1 << 16, 5);
  const int count = static_cast<int>(data.size());
  if (other == MPI_COMM_NULL) {
    std::vector<char*> words;
    for (std::size_t i = 3; i < arguments.size(); ++i) {
      words.push_back(const_cast<char*>(arguments[i].c_str()));
    }
    words.push_back(nullptr);
    MPI_Comm_spawn(arguments[2].c_str(), words.data(), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                   MPI_ERRCODES_IGNORE);
    MPI_Recv(data.data(), count, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
    require(data.back() == 6, "the child's message");
  } else {
    data.back() = 6;
    MPI_Send(data.data(), count, MPI_INT, 0, 0, other);
  }
  MPI_Comm_disconnect(&other);
}

void fork_and_exit(const Arguments&) {
  const pid_t child = fork();
  if (child == 0) std::exit(3);
  int status = 0;
  waitpid(child, &status, 0);
  require(WIFEXITED(status) && WEXITSTATUS(status) == 3, "the child's status");
}

int handled = 0;
void count_error(MPI_Comm*, int*, ...) { ++handled; }

// Prints what MPI returns for calls that are wrong, and how often it ran the error handler.
void make_mistakes(const Arguments&) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  std::vector<int> data(1 << 16);
  MPI_Request request = MPI_REQUEST_NULL;
  for (int code : {MPI_Send(data.data(), 1 << 16, MPI_INT, 99, 0, MPI_COMM_WORLD),
                   MPI_Send(data.data(), 1 << 16, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD),
                   MPI_Send(data.data(), 1 << 16, MPI_INT, 0, 0, MPI_COMM_NULL),
                   MPI_Send(data.data(), 1 << 16, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD),
                   MPI_Irecv(data.data(), -1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request),
                   MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Win_flush(0, MPI_WIN_NULL)}) {
    MPI_Error_class(code, &code);
    if (rank_in() == 0) std::printf("%d ", code);
  }
  if (rank_in() == 0) std::printf("handled %d\n", handled);
}

long resident_kib() {
  long pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * getpagesize() / 1024;
}

// Makes and frees REQUESTS requests and COMMUNICATORS communicators, and prints the growth in KiB.
void churn(const Arguments& arguments) {
  std::vector<char> out(4096);
  std::vector<char> in(out.size());
  const auto exchange = [&](MPI_Comm comm, long round) {
    const int peer = 1 - rank_in();
    MPI_Request requests[2];
    MPI_Irecv(in.data(), 4096, MPI_CHAR, peer, 0, comm, &requests[0]);
    const bool persistent = round % 2 == 0;
    (persistent ? MPI_Send_init : MPI_Isend)(out.data(), 4096, MPI_CHAR, peer, 0, comm,
                                             &requests[1]);
    if (persistent) MPI_Start(&requests[1]);
    int position = 0;
    MPI_Waitany(2, requests, &position, MPI_STATUS_IGNORE);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    if (persistent) MPI_Request_free(&requests[1]);
  };
  const auto run = [&](long requests, long communicators) {
    for (long i = 0; i < requests / 2; ++i) exchange(MPI_COMM_WORLD, i);
    for (long i = 0; i < communicators; ++i) {
      MPI_Comm comm = MPI_COMM_NULL;
      MPI_Comm_dup(MPI_COMM_WORLD, &comm);
      exchange(comm, i);
      MPI_Comm_free(&comm);
    }
  };
  run(10000, 500);
  const long before = resident_kib();
  run(std::stol(arguments[2]), std::stol(arguments[3]));
  if (rank_in() == 0) std::printf("%ld\n", resident_kib() - before);
}

// Given a new FILE, rank 0 begins its sleep only when rank 1, about to receive, has made it.
template <int milliseconds>
void stall(const Arguments& arguments) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (arguments.size() > 2) {
    if (rank_in() == 1) std::ofstream{arguments[2]}.close();
    require(eventually([&] { return access(arguments[2].c_str(), F_OK) == 0; }), "rank 1's file");
  }
  if (rank_in() == 0) std::this_thread::sleep_for(milliseconds * 1ms);
  int word = 0;
  rank_in() == 0 ? MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD)
                 : MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Both ranks stay out of MPI with reductions posted.
void postpone(const Arguments&) {
  std::vector<std::vector<int>> parts(16, std::vector<int>(kLargeCount / 4));
  for (const auto time : {20ms, 400ms}) {
    std::vector<MPI_Request> requests;
    MPI_Barrier(MPI_COMM_WORLD);
    for (std::vector<int>& part : parts) {
      MPI_Iallreduce(MPI_IN_PLACE, part.data(), kLargeCount / 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                     &requests.emplace_back());
    }
    std::this_thread::sleep_for(time);
    std::vector<MPI_Status> statuses(requests.size());
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data());
  }
}

// Rank 1 stays out of MPI while rank 0 waits for it.
void neglect(const Arguments&) {
  alignas(16) long cells[2] = {};
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(cells, sizeof cells, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  for (const auto time : {0ms, 400ms}) {
    MPI_Barrier(MPI_COMM_WORLD);
    std::this_thread::sleep_for(rank_in() == 1 ? time : time / 20);
    if (rank_in() != 0) continue;
    MPI_Fetch_and_op(cells, cells + 1, MPI_LONG, 1, 0, MPI_SUM, window);
    MPI_Win_flush(1, window);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

// Rank 1 is late for a message and for a barrier, but leaves no work lying.
void be_late(const Arguments&) {
  int word = 0;
  for (int i = 0; i < 12345; ++i) MPI_Iprobe(0, 1, MPI_COMM_WORLD, &word, MPI_STATUS_IGNORE);
  if (rank_in() == 1) std::this_thread::sleep_for(100ms);
  rank_in() == 1 ? MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD)
                 : MPI_Recv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank_in() == 1) std::this_thread::sleep_for(200ms);
  MPI_Barrier(MPI_COMM_WORLD);
}

void wait_to_be_killed(const Arguments&) {
  std::printf("%d\n", getpid());
  std::fflush(stdout);
  std::this_thread::sleep_for(60s);
}

void finalize_late(const Arguments&) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank_in() == 1) compute_for(300ms);
}

void poll_late(const Arguments&) {
  MPI_Barrier(MPI_COMM_WORLD);
  for (const auto end = Clock::now() + 300ms; rank_in() == 1 && Clock::now() < end;) {
    int found = 0;
    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
}

// Rank 1 sends from inside MPI_Finalize, and rank 0 waits for that before it finalizes.
void say_goodbye(const Arguments&) {
  static int word = 0;
  if (rank_in() == 0) {
    MPI_Recv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  const auto send = [](MPI_Comm, int, void*, void*) {
    return MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

// MPI allows these calls from any thread at any time.
void call_from_a_second_thread(const Arguments&) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  const std::jthread second{[&](const std::stop_token& stop) {
    for (int keys = 0; !stop.stop_requested(); std::this_thread::sleep_for(50us)) {
      MPI_Info_get_nkeys(info, &keys);
    }
  }};
  std::vector<int> data(1 << 18);
  for (int round = 0; round < 300; ++round) {
    data.back() = 1;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, data.data(), 1 << 18, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(data.back() == size_of(), "the sum");
  }
}

void change_folder(const Arguments&) { require(chdir("/") == 0, "chdir"); }

void abort_job(const Arguments&) {
  if (rank_in() == 1) MPI_Abort(MPI_COMM_WORLD, 7);
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace

int main(int argc, char** argv) {
  using Cases = std::map<std::string, std::function<void(const Arguments&)>>;
  const Arguments arguments(argv, argv + argc);
  const Cases with_own_init{{"level", show_level}, {"sessions", use_sessions}};
  if (with_own_init.contains(arguments[1])) {
    with_own_init.at(arguments[1])(arguments);
    return 0;
  }
  MPI_Init(&argc, &argv);
  if (arguments[1] == "no_finalize") return MPI_Barrier(MPI_COMM_WORLD);
  const Cases cases{{"io", write_and_read},
                    {"spawn", spawn},
                    {"fork", fork_and_exit},
                    {"mistakes", make_mistakes},
                    {"churn", churn},
                    {"stall", stall<400>},
                    {"long_stall", stall<1200>},
                    {"neglect", neglect},
                    {"imbalance", be_late},
                    {"postpone", postpone},
                    {"wait", wait_to_be_killed},
                    {"late", finalize_late},
                    {"late_poll", poll_late},
                    {"abort", abort_job},
                    {"goodbye", say_goodbye},
                    {"second_thread", call_from_a_second_thread},
                    {"chdir", change_folder},
                    {"unwrapped", show_unwrapped}};
  cases.at(arguments[1])(arguments);
  MPI_Finalize();
}
