// The C boundary: exceptions become codes here.
#include <array>
#include <set>

#include "progress/error.hpp"
#include "progress/process.hpp"
#include "progress/progress.h"

namespace {

using overlap::progress::Error;
using overlap::progress::Process;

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
    call(Process::instance());
    return PROGRESS_SUCCESS;
  } catch (const Error& error) {
    return remember(error.code(), error.what());
  } catch (const overlap::support::MpiError& error) {
    return remember(PROGRESS_ERR_MPI, error.what());
  } catch (const std::exception& error) {
    return remember(PROGRESS_ERR_SYSTEM, error.what());
  }
}

}  // namespace

int progress_init() { return progress_init_with(nullptr); }

int progress_init_with(const progress_options* options) {
  return guarded([&](Process& process) { process.init(options); });
}

int progress_start() {
  return guarded([](Process& process) { process.start(); });
}

int progress_stop() {
  return guarded([](Process& process) { process.stop(); });
}

int progress_finalize() {
  return guarded([](Process& process) { process.finalize(); });
}

int progress_set_placement(int placement) {
  return guarded([&](Process& process) { process.set_placement(placement); });
}

int progress_set_hook(void (*hook)(void*), void* argument) {
  return guarded([&](Process& process) { process.set_hook(hook, argument); });
}

int progress_get_stats(progress_stats* stats) {
  return guarded([&](Process& process) {
    // When the struct grows, this stays the size of the first release's, and the copy below stops
    // at the caller's size.
    if (stats == nullptr || stats->size < sizeof *stats) {
      const char* problem = "progress_get_stats needs a struct set to PROGRESS_STATS_INIT";
      overlap::progress::notice(problem);
      throw Error{PROGRESS_ERR_SETTING, problem};
    }
    *stats = process.stats();
  });
}

const char* progress_strerror(int code) {
  return code >= 0 && code < std::ssize(causes) ? causes[code].load() : "unknown libprogress error";
}
