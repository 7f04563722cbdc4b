// tracking CASE: the wrappers' records must outlast each of these, so that progress goes on after.
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/progress/preload/support.hpp"

namespace {

using namespace plain;
using namespace std::chrono_literals;

// Calls `test` until `request` is complete, which rank 1 finds only after many calls.
void test_until_done(const std::string& test, MPI_Request& request) {
  MPI_Status status;
  for (int done = 0, position = 0; done == 0;) {
    if (test == "test") MPI_Test(&request, &done, &status);
    if (test == "all") MPI_Testall(1, &request, &done, &status);
    if (test == "any") MPI_Testany(1, &request, &position, &done, &status);
    if (test == "some") MPI_Testsome(1, &request, &done, &position, &status);
  }
}

// The thread stays out of MPI until it is known that a reduction with the program's MPI_Op is over.
void complete_by_testing() {
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &op);
  int word = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  for (const char* test : {"test", "all", "any", "some"}) {
    if (rank_in() == 0) compute_for(10ms);
    MPI_Iallreduce(MPI_IN_PLACE, &word, 1, MPI_INT, op, MPI_COMM_WORLD, &request);
    test_until_done(test, request);
    require_progress();
  }
#if MPI_VERSION >= 4
  const int own = 0;
  MPI_Allreduce_init(&own, &word, 1, MPI_INT, op, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  if (rank_in() == 0) compute_for(10ms);
  MPI_Start(&request);
  test_until_done("test", request);
  require_progress();
  MPI_Request_free(&request);
#endif
  MPI_Op_free(&op);
}

void call_mpi_and_throw(MPI_Comm* comm, int*, ...) {
  int found = 0;
  MPI_Iprobe(0, 99, *comm, &found, MPI_STATUS_IGNORE);
  throw std::runtime_error{"an MPI call failed"};
}

void throw_from_handler() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(call_mpi_and_throw, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  // A function's first call takes the long way through its wrapper, and later ones the fast path.
  int caught = 0;
  for (int round = 0; round < 3; ++round) {
    try {
      MPI_Send(&round, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error&) {
      ++caught;
    }
  }
  require(caught == 3, "the handler's exceptions");
  require_progress();
}

// MPI gives the small type's handle to the large one.
void reuse_datatype() {
  for (const int length : {1, kLargeCount}) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(length, MPI_INT, &type);
    MPI_Type_commit(&type);
    std::vector<int> data(length, rank_in());
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank_in() == 1) std::this_thread::sleep_for(20ms);
    rank_in() == 1 ? MPI_Isend(data.data(), 1, type, 0, 0, MPI_COMM_WORLD, &request)
                   : MPI_Irecv(data.data(), 1, type, 1, 0, MPI_COMM_WORLD, &request);
    if (length > 1) compute_until(data.back(), 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
  }
}

void open_threaded_session() {
#ifdef MPI_SESSION_NULL
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
  MPI_Info_set(info, "mpi_thread_support_level", "MPI_THREAD_MULTIPLE");
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Info_free(&info);
  require_progress();
  MPI_Session_finalize(&session);
#else
  if (rank_in() == 0) std::puts("no sessions");
#endif
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> cases{{"testing", complete_by_testing},
                                                           {"handler", throw_from_handler},
                                                           {"datatype", reuse_datatype},
                                                           {"session", open_threaded_session}};
  MPI_Init(&argc, &argv);
  cases.at(argv[1])();
  if (rank_in() == 0) std::puts("done");
  MPI_Finalize();
}
