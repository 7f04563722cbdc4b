// callbacks CASE LEVEL: correct programs whose own functions MPI calls.
#include <atomic>
#include <csetjmp>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include "tests/progress/preload/support.hpp"

namespace {

using namespace plain;
using namespace std::chrono_literals;

const std::thread::id main_thread = std::this_thread::get_id();
int calls = 0;

void count_call() {
  require(std::this_thread::get_id() == main_thread, "a callback ran on another thread");
  ++calls;
}

void handle_errors_with(MPI_Comm_errhandler_function* function) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(function, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Errhandler_free(&handler);
}

int send_to_nobody(MPI_Comm comm = MPI_COMM_WORLD) {
  return MPI_Send(&calls, 1, MPI_INT, 99, 0, comm);
}

// Runs `action` inside MPI, as an attribute's destructor.
void from_callback(const std::function<void()>& action) {
  const auto run = [](MPI_Comm, int, void* function, void*) -> int {
    (*static_cast<std::function<void()>*>(function))();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, run, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, const_cast<std::function<void()>*>(&action));
  MPI_Comm_delete_attr(MPI_COMM_SELF, key);
}

// Runs `action` while a large receive is outstanding, so that the thread polls.
void with_work(const std::function<void()>& action) {
  std::vector<int> data(kLargeCount);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(data.data(), kLargeCount, MPI_INT, 1 - rank_in(), 1, MPI_COMM_WORLD, &request);
  action();
  MPI_Send(&calls, 1, MPI_INT, 1 - rank_in(), 1, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The datatype is freed while a receive still uses it, so MPI may destroy it at the receive's end.
void free_a_type_in_use(void (*through)(const std::function<void()>&)) {
  const auto destroy = [](MPI_Datatype, int, void*, void*) -> int {
    return count_call(), MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_DUP_FN, destroy, &key, nullptr);
  MPI_Datatype original = MPI_DATATYPE_NULL;
  MPI_Type_vector(kLargeCount / 2, 1, 2, MPI_INT, &original);
  MPI_Type_commit(&original);
  through([&] { MPI_Type_set_attr(original, key, nullptr); });
  MPI_Datatype copy = MPI_DATATYPE_NULL;
  MPI_Type_dup(original, &copy);

  std::vector<int> data(kLargeCount);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 0) std::this_thread::sleep_for(20ms);
  rank_in() == 0 ? MPI_Isend(data.data(), 1, copy, 1, 0, MPI_COMM_WORLD, &request)
                 : MPI_Irecv(data.data(), 1, copy, 0, 0, MPI_COMM_WORLD, &request);
  through([&] { MPI_Type_free(&copy); });
  std::this_thread::sleep_for(60ms);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&original);
  require(std::exchange(calls, 0) == 2, "both destructors");
}

void destroy() {
  free_a_type_in_use([](const std::function<void()>& action) { action(); });
  free_a_type_in_use(from_callback);
}

// A datatype with an attribute, made of `part`, which is then freed.
MPI_Datatype hide_in_another(MPI_Datatype& part) {
  const auto destroy = [](MPI_Datatype, int, void*, void*) -> int {
    return count_call(), MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, destroy, &key, nullptr);
  MPI_Type_contiguous(1, MPI_INT, &part);
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  MPI_Type_vector(kLargeCount / 2, 1, 2, part, &whole);
  MPI_Type_set_attr(part, key, nullptr);
  MPI_Type_commit(&whole);
  MPI_Type_free(&part);
  return whole;
}

// The part lives on while there is progress, and dies with the end of a receive.
void free_a_part(std::chrono::milliseconds absence) {
  MPI_Datatype part = MPI_DATATYPE_NULL;
  MPI_Datatype whole = hide_in_another(part);
  with_work([] { require_progress(); });
  std::vector<int> data(kLargeCount);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 0) std::this_thread::sleep_for(20ms);
  rank_in() == 0 ? MPI_Isend(data.data(), 1, whole, 1, 0, MPI_COMM_WORLD, &request)
                 : MPI_Irecv(data.data(), 1, whole, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Type_free(&whole);
  std::this_thread::sleep_for(absence);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  require(calls == 1, "the part's destructor");
}

void reduce_from_callback() {
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { count_call(); }, 1, &op);
  std::vector<int> data(kLargeCount);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 0) std::this_thread::sleep_for(20ms);
  from_callback([&] {
    MPI_Iallreduce(MPI_IN_PLACE, data.data(), kLargeCount, MPI_INT, op, MPI_COMM_WORLD, &request);
  });
  std::this_thread::sleep_for(60ms);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, &calls, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  require(calls > 0, "the operation ran");
}

std::jmp_buf before;
void jump(MPI_Comm*, int*, ...) { std::longjmp(before, 1); }

void jump_from_handler() {
  handle_errors_with(jump);
  if (setjmp(before) == 0) send_to_nobody();
  std::jthread{[] {
    if (setjmp(before) == 0) MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
  }}.join();
}

// The wait has freed its request, whose handle MPI then gives to another.
void jump_from_wait() {
  handle_errors_with(jump);
  static std::vector<int> data(2048);
  if (rank_in() == 1) return void(MPI_Send(data.data(), 2048, MPI_INT, 0, 0, MPI_COMM_WORLD));
  static MPI_Request requests[8];
  MPI_Irecv(data.data(), 1024, MPI_INT, 1, 0, MPI_COMM_WORLD, requests);
  if (setjmp(before) == 0) MPI_Wait(requests, MPI_STATUS_IGNORE);
  for (MPI_Request& request : requests) {
    MPI_Grequest_start([](void*, MPI_Status*) -> int { return count_call(), MPI_SUCCESS; },
                       [](void*) -> int { return MPI_SUCCESS; },
                       [](void*, int) -> int { return MPI_SUCCESS; }, nullptr, &request);
    MPI_Grequest_complete(request);
  }
  std::this_thread::sleep_for(30ms);
  for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void raise(MPI_Comm*, int*, ...) { throw std::runtime_error{"ours"}; }

void throw_from_handler() try {
  handle_errors_with(raise);
  send_to_nobody();
  require(false, "the exception");
} catch (const std::runtime_error& error) {
  require(std::string{error.what()} == "ours", "its text");
}

void dawdle(MPI_Comm*, int*, ...) { count_call(), std::this_thread::sleep_for(30ms); }

void stay_in_handler() {
  handle_errors_with(dawdle);
  with_work([] { send_to_nobody(); });
  require(calls == 1, "the handler ran once");
}

// In MPICH, a communicator follows the world's handler while neither has been given one.
void return_errors() {
  with_work([] { std::this_thread::sleep_for(80ms); });
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  require(send_to_nobody(MPI_COMM_SELF) != MPI_SUCCESS, "the error");
  require(send_to_nobody(copy) != MPI_SUCCESS, "the copy's error");
  MPI_Comm_free(&copy);
}

// MPI 4 allows these calls at any time.
void use_info_beside_a_worker() {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  std::atomic<bool> done{false};
  const std::jthread worker{[&] {
    const auto end = Clock::now() + 300ms;
    for (int more = 1; more != 0; MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
      with_work([] {});
      more = Clock::now() < end ? 1 : 0;
    }
    done = true;
  }};
  for (int keys = 0; !done;) MPI_Info_get_nkeys(info, &keys);
  MPI_Info_free(&info);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases{{"part", [] { free_a_part(60ms); }},
                                                {"lasting", [] { free_a_part(1000ms); }},
                                                {"destructor", destroy},
                                                {"op", reduce_from_callback},
                                                {"jump", jump_from_handler},
                                                {"jump_from_wait", jump_from_wait},
                                                {"throw", throw_from_handler},
                                                {"slow_handler", stay_in_handler},
                                                {"self", return_errors},
                                                {"info", use_info_beside_a_worker}};
  int level = std::string{argv[2]} == "multiple" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
  MPI_Init_thread(&argc, &argv, level, &level);
  cases.at(argv[1])();
  require_progress();
  if (rank_in() == 0) std::puts("done");
  MPI_Finalize();
}
