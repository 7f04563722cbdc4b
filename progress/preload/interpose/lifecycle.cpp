#include "progress/preload/interpose/lifecycle.hpp"

#include <cstring>

#include "progress/loader/abi.hpp"
#include "progress/preload/interpose/call.hpp"
#include "progress/preload/interpose/start_up.hpp"

namespace overlap::preload {
namespace {

using progress::Runtime;

// MPI_Abort must not wait for a thread that may never come out of MPI.
constexpr std::chrono::milliseconds kWaitAtAbort{100};

// Written only by calls that begin or end MPI or a session.
constinit bool initialized = false;
constinit bool explained = false;
constinit bool threaded_session = false;
constinit bool on_request = false;
constinit Traffic* made_traffic = nullptr;
constinit pid_t layer_process = 0;
constinit int visible_level = MPI_THREAD_MULTIPLE;

// The level that a plain MPI_Init would get.
int default_level() {
  const std::string wish = support::variable(quirks::thread_level_variable());
  const auto names = [&](const char* word, const char* digit) {
    return strcasestr(wish.data(), word) != nullptr || wish == digit;
  };
  if (names("multiple", "3")) return MPI_THREAD_MULTIPLE;
  if (names("serialized", "2")) return MPI_THREAD_SERIALIZED;
  return names("funneled", "1") ? MPI_THREAD_FUNNELED : MPI_THREAD_SINGLE;
}

[[noreturn]] void refuse_to_run(const progress::Settings& settings) {
  if (support::launched_as_first_rank() || settings.local) {
    progress::notice(settings.problem);
  } else {
    support::let_first_rank_speak();
  }
  std::fflush(nullptr);
  std::_Exit(2);
}

int initialize(int* argc, char*** argv, int asked, int* provided) {
  static constinit Symbol symbol{"PMPI_Init_thread"};
  auto* const next = symbol.next<decltype(PMPI_Init_thread)>();
  if (std::exchange(initialized, true)) return next(argc, argv, asked, provided);

  const progress::Settings settings = progress::read_settings(nullptr);
  if (settings.mode == progress::Mode::off) {
    if (!settings.problem.empty()) refuse_to_run(settings);
    loader::front.load()->set_bypass(true);
    return next(argc, argv, asked, provided);
  }
  const Nested nested;
  StartUp start_up{settings, asked, on_request};
  const int requested = start_up.level_to_request(threaded_session);
  int real = MPI_THREAD_SINGLE;
  const int result = next(argc, argv, requested, &real);
  if (result != MPI_SUCCESS) return result;
  if (requested != asked) visible_level = asked;
  if (provided != nullptr) *provided = std::min(real, visible_level);
  start_up.begin_layer(real);
  made_traffic = layer.traffic.load();
  layer_process = getpid();
  if (on_request) use_wrappers(false);
  return result;
}

int initialize(int* argc, char*** argv) {
  int provided = MPI_THREAD_SINGLE;
  return initialize(argc, argv, default_level(), &provided);
}

// A tool that follows us gets the call first, and comes back through the PMPI_ name.
template <class... Arguments>
int initialize_after_tool(Symbol& symbol, Arguments... arguments) {
  return symbol.next_is_tool() ? symbol.next<int(Arguments...)>()(arguments...)
                               : initialize(arguments...);
}

// A linked program comes here too. An attribute on MPI_COMM_SELF would stop the thread too late:
// MPICH has switched its locks off by then.
int finalize(Symbol& symbol) {
  layer.end();
  {
    const Nested nested;
    Runtime::instance().before_mpi_finalize();
    Traffic* traffic = std::exchange(made_traffic, nullptr);
    if (traffic != nullptr && layer_process == getpid()) traffic->close();
  }
  // A second call under the same name has come through this library's own export.
  static constinit const Symbol* under_way = nullptr;
  const Symbol* const outer = std::exchange(under_way, &symbol);
  Symbol past_us{symbol.name(), Symbol::After::this_library};
  const int result = (outer == &symbol ? past_us : symbol).next<int()>()();
  under_way = outer;
  Runtime::instance().after_mpi_finalize();
  return result;
}

int query_thread(Symbol& symbol, int* level) {
  const int result = symbol.next<int(int*)>()(level);
  if (result == MPI_SUCCESS) *level = std::min(*level, visible_level);
  return result;
}

int abort_job(Symbol& symbol, MPI_Comm comm, int status) {
  Traffic* traffic = layer.traffic.load();
  if (traffic != nullptr && !is_nested(traffic)) traffic->gate.hold(kWaitAtAbort);
  layer.timed = false;
  return symbol.next<int(MPI_Comm, int)>()(comm, status);
}

[[gnu::destructor]] void at_exit() {
  if (layer.traffic.load() != nullptr && layer.timed) {
    notice_once(progress::Cause::program,
                "the program ended without MPI_Finalize, so there is no report");
  }
}

}  // namespace

void explain_idleness(const char* reason) {
  if (initialized || std::exchange(explained, true)) return;
  if (progress::read_settings(nullptr).mode != progress::Mode::off) {
    notice_once(progress::Cause::program, reason);
  }
}

void admit_threaded_session() {
  threaded_session = true;
  Traffic* traffic = layer.traffic.load();
  if (traffic == nullptr || traffic->guard.needed()) return;
  layer.runtime->retire(
      progress::Cause::program,
      "a session has MPI_THREAD_MULTIPLE; set PROGRESS_THREAD_LEVEL=multiple to keep the thread");
  layer.end();
}

void use_wrappers(bool wrapped) {
  on_request |= !initialized && progress::read_settings(nullptr).mode != progress::Mode::observe;
  Traffic* traffic = layer.traffic.load();
  if (traffic == nullptr) return;
  loader::front.load()->set_bypass(!wrapped && !layer.timed);
  // A stopped thread parks when it next wakes.
  if (!wrapped) traffic->gate.bell().ring();
}

}  // namespace overlap::preload

using namespace overlap::preload;

OVERLAP_DEFINE_ONE(MPI_Init, (int* argc, char*** argv), initialize_after_tool(symbol, argc, argv))
OVERLAP_DEFINE_ONE(PMPI_Init, (int* argc, char*** argv), initialize(argc, argv))
OVERLAP_DEFINE_ONE(MPI_Init_thread, (int* argc, char*** argv, int asked, int* provided),
                   initialize_after_tool(symbol, argc, argv, asked, provided))
OVERLAP_DEFINE_ONE(PMPI_Init_thread, (int* argc, char*** argv, int asked, int* provided),
                   initialize(argc, argv, asked, provided))
OVERLAP_DEFINE_BOTH(MPI_Finalize, (), finalize(symbol))
OVERLAP_DEFINE_BOTH(MPI_Query_thread, (int* level), query_thread(symbol, level))
OVERLAP_DEFINE_BOTH(MPI_Abort, (MPI_Comm comm, int status), abort_job(symbol, comm, status))
