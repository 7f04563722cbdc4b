// The ways into the library, beside the wrappers: the public calls, whose exceptions become codes
// here, the dynamic linker, and the port.
#include <array>
#include <set>

#include "progress/base/error.hpp"
#include "progress/loader/port.hpp"
#include "progress/process/session.hpp"
#include "progress/progress.h"

namespace {

using overlap::progress::Error;
using overlap::progress::instance;
using overlap::progress::Lifetime;
using overlap::progress::Session;

// For each code, the latest cause. Any thread stores a text that is complete and never freed.
std::array<std::atomic<const char*>, PROGRESS_ERR_SYSTEM + 1> causes{
    "success",
    "MPI is not initialised, is finalised, or failed",
    "MPI's thread level is below MPI_THREAD_SERIALIZED",
    "a libprogress call was made out of order",
    "a libprogress option or variable has a bad value",
    "the system has no thread or memory for libprogress"};

int remember(int code, const char* cause) noexcept try {
  static std::mutex mutex;
  static auto* const texts = new std::set<std::string>;
  // Never waits: in the child of a fork, the lock's owner may not exist.
  if (const std::unique_lock lock{mutex, std::try_to_lock}) {
    causes[code].store(texts->insert(cause).first->c_str());
  }
  return code;
} catch (const std::bad_alloc&) {
  return code;
}

template <class Call>
int guarded(Call call) noexcept {
  try {
    call(instance<Session>());
    return PROGRESS_SUCCESS;
  } catch (const Error& error) {
    return remember(error.code(), error.what());
  } catch (const overlap::support::MpiError& error) {
    return remember(PROGRESS_ERR_MPI, error.what());
  } catch (const std::exception& error) {
    return remember(PROGRESS_ERR_SYSTEM, error.what());
  }
}

[[gnu::constructor]] void at_load() { instance<Lifetime>().loads.before_constructors(nullptr); }

}  // namespace

int progress_init() { return progress_init_with(nullptr); }

int progress_init_with(const progress_options* options) {
  return guarded([&](Session& session) { session.init(options); });
}

int progress_start() {
  return guarded([](Session& session) { session.start(); });
}

int progress_stop() {
  return guarded([](Session& session) { session.stop(); });
}

int progress_finalize() {
  return guarded([](Session& session) { session.finalize(); });
}

int progress_set_placement(int placement) {
  return guarded([&](Session& session) { session.set_placement(placement); });
}

int progress_set_hook(void (*hook)(void*), void* argument) {
  return guarded([&](Session& session) { session.set_hook(hook, argument); });
}

int progress_get_stats(progress_stats* stats) {
  return guarded([&](Session& session) {
    // When the struct grows, this stays the size of the first release's, and the copy below stops
    // at the caller's size.
    if (stats == nullptr || stats->size < sizeof *stats) {
      const char* problem = "progress_get_stats needs a struct set to PROGRESS_STATS_INIT";
      overlap::progress::notice(problem);
      throw Error{PROGRESS_ERR_SETTING, problem};
    }
    *stats = session.stats();
  });
}

const char* progress_strerror(int code) {
  return code >= 0 && code < std::ssize(causes) ? causes[code].load() : "unknown libprogress error";
}

// Where the preload is there, it gets this call and passes it on; see preload/entry.cpp.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  // Also before our own constructors, since a tool's may come first and look up MPI's functions.
  if (environ != nullptr)
    instance<Lifetime>().loads.before_constructors(__builtin_return_address(0));
}

const overlap::loader::Port* progress_private_port(const char* revision) {
  static constexpr overlap::loader::Port kPort{
      .abi = OVERLAP_ABI,
      .before_constructors =
          [](const void* at) { instance<Lifetime>().loads.before_constructors(at); },
      .explain = [](const char* reason) { instance<Lifetime>().explain(reason); },
      .claim_thread = [] { instance<Lifetime>().claim_thread(); }};
  return std::strcmp(revision, overlap::loader::kPortRevision) == 0 ? &kPort : nullptr;
}
