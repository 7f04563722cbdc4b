#include "progress/quirks/mpich_finalize.hpp"

#include <mutex>
#include <set>
#include <thread>

#include "progress/base/instance.hpp"
#include "progress/base/thread.hpp"
#include "progress/loader/library.hpp"
#include "progress/loader/patch.hpp"

namespace overlap::quirks {
namespace {

// MPICH's sequence is: ucp_disconnect_nb on each endpoint, ucp_worker_progress on each worker, the
// launcher's barrier, and ucp_worker_destroy on each worker, which also destroys the endpoints.
class Teardown {
 public:
  void install() {
    if (disconnect_ == nullptr || progress_ == nullptr || destroy_ == nullptr) return;
    const loader::Hook hooks[]{{"ucp_worker_destroy", destroy},
                               {"ucp_worker_progress", progress},
                               {"ucp_disconnect_nb", disconnect}};
    loader::hook_imports(*loader::mpi_library, hooks);
  }

 private:
  // Short against a job's end, and long enough to leave the CPU to ranks that still compute.
  static constexpr std::chrono::microseconds kNap{500};

  static void* disconnect(void* endpoint) {
    auto& self = progress::instance<Teardown>();
    try {
      if (!self.helper_ && !self.failed_) self.helper_.emplace([&self] { self.answer(); });
    } catch (const std::system_error&) {
      self.failed_ = true;
    }
    return self.failed_ ? self.disconnect_(endpoint) : nullptr;  // Null is UCS_OK.
  }

  static unsigned progress(void* worker) {
    auto& self = progress::instance<Teardown>();
    const std::lock_guard lock{self.mutex_};
    if (self.helper_) self.workers_.insert(worker);
    return self.progress_(worker);
  }

  static void destroy(void* worker) {
    auto& self = progress::instance<Teardown>();
    self.done_ = true;
    self.helper_.reset();
    self.workers_.clear();
    self.destroy_(worker);
  }

  void answer() {
    for (; !done_; std::this_thread::sleep_for(kNap)) {
      const std::lock_guard lock{mutex_};
      for (void* worker : workers_) {
        while (progress_(worker) != 0 && !done_) continue;
      }
    }
  }

  template <class Function>
  static Function* real(const char* name) {
    return reinterpret_cast<Function*>(loader::find_import(name, "libucp"));
  }
  void* (*const disconnect_)(void*) = real<void*(void*)>("ucp_disconnect_nb");
  unsigned (*const progress_)(void*) = real<unsigned(void*)>("ucp_worker_progress");
  void (*const destroy_)(void*) = real<void(void*)>("ucp_worker_destroy");

  std::mutex mutex_;  // For the workers, which admit one thread at a time.
  std::set<void*> workers_;
  std::optional<progress::Thread> helper_;
  std::atomic<bool> done_{false};
  bool failed_ = false;
};

}  // namespace

void guard_ucx_teardown() { progress::instance<Teardown>().install(); }

}  // namespace overlap::quirks
