// Shows that the thread moves communication on, without timing anything. Rank 1 posts its part and
// then stays out of MPI until rank 0, which says so through a file, has completed the operation.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <vector>

#include "tests/progress/scenarios/scenario.hpp"

namespace scenario {
namespace {

// Beyond every eager limit.
constexpr int kDoubles = 1 << 17;

void needs_rank_1(const std::string& name, const std::function<void(MPI_Request*)>& post) {
  const auto announce = [&](const char* event) { std::ofstream{name + event} << '\n'; };
  const auto happened = [&](const char* event) { return std::filesystem::exists(name + event); };
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    REQUIRE(eventually([&] { return happened(".posted"); }));
    post(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    announce(".done");
  } else {
    post(&request);
    announce(".posted");
    std::this_thread::sleep_for(30ms);
    if (!happened(".done")) std::printf("%s waited for the thread\n", name.c_str());
    REQUIRE_OK(progress_start());
    REQUIRE(eventually([&] { return happened(".done"); }));
    REQUIRE_OK(progress_stop());
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

bool all_are(const std::vector<double>& values, double expected) {
  return std::ranges::count(values, expected) == kDoubles;
}

void point_to_point() {
  std::vector<double> data(kDoubles, rank == 0 ? 5 : 0);
  needs_rank_1("send", [&](MPI_Request* request) {
    (rank == 0 ? MPI_Issend(data.data(), kDoubles, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD, request)
               : MPI_Irecv(data.data(), kDoubles, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, request));
  });
  REQUIRE(all_are(data, 5));
}

void collective() {
  const std::vector<double> own(kDoubles, rank + 1);
  std::vector<double> sum(kDoubles);
  needs_rank_1("allreduce", [&](MPI_Request* request) {
    MPI_Iallreduce(own.data(), sum.data(), kDoubles, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, request);
  });
  REQUIRE(all_are(sum, 3));
}

void one_sided() {
  std::vector<double> exposed(kDoubles, rank + 10);
  std::vector<double> fetched(kDoubles);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(exposed.data(), kDoubles * sizeof(double), 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  MPI_Win_lock_all(0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  needs_rank_1("rma", [&](MPI_Request* request) {
    if (rank != 0) return;
    MPI_Rget_accumulate(nullptr, 0, MPI_DOUBLE, fetched.data(), kDoubles, MPI_DOUBLE, 1, 0,
                        kDoubles, MPI_DOUBLE, MPI_NO_OP, window, request);
  });
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  REQUIRE(rank != 0 || all_are(fetched, 11));
}

void all_traffic() {
  REQUIRE(ranks == 2);
  REQUIRE_OK(progress_init());
  point_to_point();
  collective();
  one_sided();
}

// A probe that finds a message drives nothing. These include the ones that the thread probes for:
// from the rank itself, with a tag near the top of the portable range.
void unreceived_messages() {
  constexpr int kLowestTag = 32740;
  constexpr int kHighestTag = 32767;
  const auto for_each_message = [](auto visit) {
    for (int tag = kLowestTag; tag <= kHighestTag; ++tag) {
      for (int peer = 0; peer < ranks; ++peer) visit(peer, tag);
    }
  };
  std::vector<MPI_Request> sends;
  for_each_message([&](int peer, int tag) {
    MPI_Isend(&rank, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, &sends.emplace_back());
  });
  MPI_Probe(1 - rank, kHighestTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  all_traffic();
  for_each_message([&](int peer, int tag) {
    int sender = -1;
    MPI_Recv(&sender, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    REQUIRE(sender == peer);
  });
  for (MPI_Request& send : sends) MPI_Wait(&send, MPI_STATUS_IGNORE);
}

// The program calls MPI while progress is started, and its MPI_Op stays on its own thread.
void own_code() {
  static thread_local double weight = 0;
  weight = 1;
  const auto add = [](void* in, void* out, int* count, MPI_Datatype*) {
    for (int i = 0; i < *count; ++i)
      static_cast<double*>(out)[i] += weight * static_cast<double*>(in)[i];
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(add, 1, &op);
  const std::vector<double> ones(kDoubles, 1);
  std::vector<double> sums(kDoubles);
  REQUIRE_OK(progress_start());
  for (int round = 0; round < 10; ++round) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(ones.data(), sums.data(), kDoubles, MPI_DOUBLE, round % 2 == 0 ? op : MPI_SUM,
                   MPI_COMM_WORLD, &request);
    std::this_thread::sleep_for(2ms);
    for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    REQUIRE(all_are(sums, 2));
  }
  REQUIRE(polls());
  MPI_Op_free(&op);
}

}  // namespace

Table traffic() {
  return {{"traffic", all_traffic},
          {"unreceived_messages", unreceived_messages},
          {"own_code", own_code}};
}

}  // namespace scenario
