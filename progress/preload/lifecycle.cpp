#include "progress/preload/lifecycle.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <cstring>

#include "progress/error.hpp"
#include "progress/preload/open_mpi_locks.hpp"
#include "progress/preload/rules.hpp"
#include "progress/preload_port.hpp"
#include "progress/settings.hpp"
#include "support/launchers.hpp"
#include "support/node.hpp"

namespace overlap::preload {
namespace {

using progress::Gate;
using progress::Mode;
using progress::notice;
using progress::Settings;
using progress::ThreadLevel;
using support::launched_as_first_rank;
using support::variable;

// MPI_Abort must not wait for a thread that may never come out of MPI.
constexpr std::chrono::milliseconds kWaitAtAbort{100};

// Written only by calls that begin or end MPI or a session.
constinit bool initialized = false;
constinit bool explained = false;
constinit bool threaded_session = false;
constinit Traffic* made_traffic = nullptr;
constinit int visible_level = MPI_THREAD_MULTIPLE;
constinit progress::PreloadPort* port = nullptr;

// The level that a plain MPI_Init would get.
int default_level() {
#ifdef OPEN_MPI
  const std::string wish = variable("OMPI_MPI_THREAD_LEVEL");
#else
  const std::string wish = variable("MPIR_CVAR_DEFAULT_THREAD_LEVEL");
#endif
  const auto names = [&](const char* word, const char* digit) {
    return strcasestr(wish.data(), word) != nullptr || wish == digit;
  };
  if (names("multiple", "3")) return MPI_THREAD_MULTIPLE;
  if (names("serialized", "2")) return MPI_THREAD_SERIALIZED;
  return names("funneled", "1") ? MPI_THREAD_FUNNELED : MPI_THREAD_SINGLE;
}

int level_to_request(const Settings& settings, int asked) {
  if (settings.mode != Mode::on) return asked;
  if (settings.thread_level == ThreadLevel::multiple || threaded_session)
    return MPI_THREAD_MULTIPLE;
  return std::max<int>(asked, MPI_THREAD_SERIALIZED);
}

bool mpi_has_own_thread() {
#ifndef OPEN_MPI
  for (const char* name : {"MPIR_CVAR_ASYNC_PROGRESS", "MPICH_ASYNC_PROGRESS"}) {
    const std::string value = variable(name);
    if (value == "1" || value == "yes" || value == "true" || value == "on") return true;
  }
#endif
  return false;
}

void warn(const Settings& settings, int asked, int real) {
  if (const auto split = support::split_job(support::world_size());
      split && split->world_rank == 1) {
    notice("the launcher's processes did not join one job; is it another MPI's launcher?");
  }
  if (settings.mode != Mode::on || (!settings.local && support::world_rank() != 0)) return;
  if (real < MPI_THREAD_SERIALIZED) {
    notice("this MPI does not offer MPI_THREAD_SERIALIZED, so there is no progress thread");
  } else if (settings.thread_level == ThreadLevel::multiple && real < MPI_THREAD_MULTIPLE) {
    notice("this MPI does not offer MPI_THREAD_MULTIPLE, so PROGRESS_THREAD_LEVEL is ignored");
  } else if (settings.thread_level == ThreadLevel::serialized && asked == MPI_THREAD_MULTIPLE) {
    notice("the program asked for MPI_THREAD_MULTIPLE, so PROGRESS_THREAD_LEVEL is ignored");
  }
  if (mpi_has_own_thread()) {
    notice("MPIR_CVAR_ASYNC_PROGRESS is also set, and its thread spins: unset it");
  }
}

// If the program is linked to libprogress, this finds that copy, so both share one state.
void* open_libprogress() {
  const std::string name = "libprogress.so.0";
  if (void* linked = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return linked;
  // By path first, since our run path is lost on a tool that wraps dlopen.
  Dl_info self{};
  dladdr(&port, &self);
  const std::string path = self.dli_fname;
  void* beside = dlopen((path.substr(0, path.rfind('/') + 1) + name).c_str(), RTLD_NOW);
  return beside != nullptr ? beside : dlopen(name.c_str(), RTLD_NOW);
}

progress::PreloadPort& load_runtime() {
  void* library = open_libprogress();
  if (library == nullptr) refuse_to_run(std::string{"cannot load "} + dlerror(), 1);
  auto* open =
      reinterpret_cast<decltype(progress_private_port)*>(dlsym(library, "progress_private_port"));
  progress::PreloadPort* found = open != nullptr ? open(OVERLAP_BUILD) : nullptr;
  if (found == nullptr) {
    refuse_to_run("the preload is from Overlap " OVERLAP_BUILD
                  ", but the program has loaded another libprogress; use one installation",
                  1);
  }
  return *found;
}

void end_layer() {
  layer.traffic = nullptr;
  Traffic* traffic = std::exchange(made_traffic, nullptr);
  if (traffic == nullptr) return;
  const Nested nested;
  port->before_mpi_finalize();
  traffic->close();
}

void begin_layer(const Settings& settings, int real) {
  const Nested nested;
  // The baton is safe only where MPI lets in one thread at a time, whatever was asked for.
  const Gate::Entry entry = real == MPI_THREAD_MULTIPLE ? Gate::Entry::counted : Gate::best_baton();
  auto* traffic = new Traffic{entry, settings.local};
  traffic->gate.hold();  // The runtime releases it when its thread runs.
  const bool threaded = settings.mode == Mode::on && real >= MPI_THREAD_SERIALIZED;
  const int result = port->attach({.gate = threaded ? &traffic->gate : nullptr,
                                   .on_thread_start = [] { this_thread.nested = true; },
                                   .before_burst = [traffic] { traffic->nudge_targets(); },
                                   .waits = &traffic->waits,
                                   .timed = &layer.timed});
  if (result == PROGRESS_ERR_SETTING) {
    layer.timed = false;
    if (!settings.local) {
      port->before_mpi_finalize();
      PMPI_Finalize();
    }
    std::exit(2);
  }
  pthread_atfork(nullptr, nullptr, [] { layer.traffic = made_traffic = nullptr; });
  this_thread.has_baton = entry == Gate::Entry::baton;
  this_thread.quick = this_thread.has_baton && !layer.timed;
  layer.traffic = made_traffic = traffic;
}

int initialize(int* argc, char*** argv, int asked, int* provided) {
  static constinit Symbol symbol{"PMPI_Init_thread"};
  auto* const next = symbol.next<decltype(PMPI_Init_thread)>();
  if (std::exchange(initialized, true)) return next(argc, argv, asked, provided);

  const Settings settings = progress::read_settings(nullptr);
  if (settings.mode == Mode::off) {
    if (!settings.problem.empty()) refuse_to_run(settings.problem, 2);
    return next(argc, argv, asked, provided);
  }
  port = &load_runtime();
  int real = MPI_THREAD_SINGLE;
  const int result = next(argc, argv, level_to_request(settings, asked), &real);
  if (result != MPI_SUCCESS) return result;
  visible_level = settings.mode == Mode::on ? std::min(asked, real) : real;
  if (provided != nullptr) *provided = visible_level;
  if (asked == MPI_THREAD_SINGLE && real == MPI_THREAD_SERIALIZED &&
      settings.thread_level == ThreadLevel::automatic) {
    drop_open_mpi_locks();
  }
  try {
    warn(settings, asked, real);
    begin_layer(settings, real);
  } catch (const std::exception& error) {
    notice(std::string{"cannot start: "} + error.what());
    PMPI_Abort(MPI_COMM_WORLD, 1);
  }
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

int finalize(Symbol& symbol) {
  end_layer();
  return symbol.next<int()>()();
}

// Libraries ask these to find out whether the program uses MPI at all.
int ask_state(Symbol& symbol, int* flag) {
  if (mpi_is_loaded()) return symbol.next<int(int*)>()(flag);
  *flag = 0;
  return MPI_SUCCESS;
}

int query_thread(Symbol& symbol, int* level) {
  const int result = symbol.next<int(int*)>()(level);
  if (result == MPI_SUCCESS) *level = std::min(*level, visible_level);
  return result;
}

int abort_job(Symbol& symbol, MPI_Comm comm, int status) {
  Traffic* traffic = layer.traffic.exchange(nullptr);
  if (traffic != nullptr && !is_nested(*traffic)) traffic->gate.hold(kWaitAtAbort);
  return symbol.next<int(MPI_Comm, int)>()(comm, status);
}

[[gnu::destructor]] void at_exit() {
  if (!initialized && !explained && mpi_was_initialized()) {
    explain_idleness("MPI was initialised without passing this library, so it gave no progress");
  } else if (layer.traffic.load() != nullptr && layer.timed && launched_as_first_rank()) {
    notice("the program ended without MPI_Finalize, so there is no report");
  }
}

}  // namespace

void explain_idleness(const char* reason) {
  if (initialized || std::exchange(explained, true) || !launched_as_first_rank()) return;
  if (progress::read_settings(nullptr).mode != Mode::off) notice(reason);
}

bool admit_threaded_session() {
  threaded_session = true;
  Traffic* traffic = layer.traffic.load();
  if (traffic == nullptr || traffic->guard.needed()) return true;
  traffic->gate.hold();
  layer.traffic = nullptr;
  return false;
}

}  // namespace overlap::preload

using namespace overlap::preload;

OVERLAP_EXPORT(MPI_Init, (int* argc, char*** argv), initialize_after_tool(symbol, argc, argv))
OVERLAP_EXPORT(PMPI_Init, (int* argc, char*** argv), initialize(argc, argv))
OVERLAP_EXPORT(MPI_Init_thread, (int* argc, char*** argv, int asked, int* provided),
               initialize_after_tool(symbol, argc, argv, asked, provided))
OVERLAP_EXPORT(PMPI_Init_thread, (int* argc, char*** argv, int asked, int* provided),
               initialize(argc, argv, asked, provided))
OVERLAP_EXPORT_BOTH(MPI_Finalize, (), finalize(symbol))
OVERLAP_EXPORT_BOTH(MPI_Initialized, (int* flag), ask_state(symbol, flag))
OVERLAP_EXPORT_BOTH(MPI_Finalized, (int* flag), ask_state(symbol, flag))
OVERLAP_EXPORT_BOTH(MPI_Query_thread, (int* level), query_thread(symbol, level))
OVERLAP_EXPORT_BOTH(MPI_Abort, (MPI_Comm comm, int status), abort_job(symbol, comm, status))
