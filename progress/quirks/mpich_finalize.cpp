#include "progress/quirks/mpich_finalize.hpp"

#include <mutex>
#include <set>
#include <thread>

#include "progress/loader/objects.hpp"
#include "progress/thread/setup.hpp"

namespace overlap::quirks {
namespace {

// MPICH's sequence is: ucp_disconnect_nb on each endpoint, ucp_worker_progress on each worker, the
// launcher's barrier, and ucp_worker_destroy on each worker, which also destroys the endpoints.
class Teardown {
 public:
  // Made once, and kept, since MPICH goes on calling its functions.
  static Teardown& instance() {
    static auto* const teardown = new Teardown;
    return *teardown;
  }

  void install() {
    if (disconnect_ == nullptr || progress_ == nullptr || destroy_ == nullptr) return;
    const std::string_view mpi =
        loader::file_name(loader::home_of(loader::in_mpi(loader::kLandmark)).dli_fname);
    const auto redirect = [&](std::string_view name, auto* function) {
      bool done = false;
      loader::for_each_import([&](const loader::Object& object, const loader::Import& import) {
        if (object.name != mpi || import.name != name) return;
        done = loader::redirect(object, import, reinterpret_cast<void*>(function));
      });
      return done;
    };
    // The last one starts everything, so a failure before it changes nothing.
    std::ignore = redirect("ucp_worker_destroy", destroy) &&
                  redirect("ucp_worker_progress", progress) &&
                  redirect("ucp_disconnect_nb", disconnect);
  }

 private:
  // Short against a job's end, and long enough to leave the CPU to ranks that still compute.
  static constexpr std::chrono::microseconds kNap{500};

  static void* disconnect(void* endpoint) {
    Teardown& self = instance();
    try {
      if (!self.helper_.joinable() && !self.failed_) {
        const progress::SignalsBlocked inherited_by_thread;
        self.helper_ = std::jthread{[&self](const std::stop_token& stop) { self.answer(stop); }};
      }
    } catch (const std::system_error&) {
      self.failed_ = true;
    }
    return self.failed_ ? self.disconnect_(endpoint) : nullptr;  // Null is UCS_OK.
  }

  static unsigned progress(void* worker) {
    Teardown& self = instance();
    const std::lock_guard lock{self.mutex_};
    if (self.helper_.joinable()) self.workers_.insert(worker);
    return self.progress_(worker);
  }

  static void destroy(void* worker) {
    Teardown& self = instance();
    self.helper_ = {};
    self.workers_.clear();
    self.destroy_(worker);
  }

  void answer(const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kNap)) {
      const std::lock_guard lock{mutex_};
      for (void* worker : workers_) {
        while (progress_(worker) != 0 && !stop.stop_requested()) continue;
      }
    }
  }

  template <class Function>
  static Function* real(const char* name) {
    return reinterpret_cast<Function*>(loader::in_mpi(name));
  }
  void* (*const disconnect_)(void*) = real<void*(void*)>("ucp_disconnect_nb");
  unsigned (*const progress_)(void*) = real<unsigned(void*)>("ucp_worker_progress");
  void (*const destroy_)(void*) = real<void(void*)>("ucp_worker_destroy");

  std::mutex mutex_;  // For the workers, which admit one thread at a time.
  std::set<void*> workers_;
  std::jthread helper_;
  bool failed_ = false;
};

}  // namespace

void guard_ucx_teardown() { Teardown::instance().install(); }

}  // namespace overlap::quirks
