#include "progress/wake/ucx.hpp"

#include "progress/loader/patch.hpp"
#include "progress/settings.hpp"

namespace overlap::progress {
namespace {

// UCX's structures only ever grow at the end, so their beginnings serve for every version, and the
// build needs no UCX.
struct ContextFields {
  static constexpr std::uint64_t kWakeupFeature = 1 << 4;
  std::uint64_t field_mask, features;
};
struct WorkerFields {  // Both ucp_worker_params_t and ucp_worker_attr_t.
  static constexpr std::uint64_t kThreadModeField = 1;
  enum Mode : int { single, serialized, multi };
  std::uint64_t field_mask;
  Mode thread_mode;
};
constexpr int kUcxOk = 0;
constexpr int kUcxBusy = -15;

// Set before the hooks are, and again if the MPI loads UCX again.
struct {
  std::int8_t (*init)(unsigned, unsigned, const void*, const void*, void**);
  std::int8_t (*create)(void*, const void*, void**);
  std::int8_t (*query)(void*, void*);
  std::int8_t (*get_descriptor)(void*, int*);
  std::int8_t (*arm)(void*);
  unsigned (*progress)(void*);
  void (*destroy)(void*);
} ucp;

// Changes the beginning of a caller's structure for one call. A copy is impossible, since its size
// is unknown; and only one on the stack is sure to be writable, and not to be another thread's.
template <class Fields>
class Amended {
 public:
  explicit Amended(const void* fields) : fields_{static_cast<Fields*>(const_cast<void*>(fields))} {
    constexpr std::uintptr_t kCallersFrames = 64 << 10;
    const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    if (reinterpret_cast<std::uintptr_t>(fields) - here > kCallersFrames) fields_ = nullptr;
    if (fields_ != nullptr) original_ = *fields_;
  }
  ~Amended() {
    if (fields_ != nullptr) *fields_ = original_;
  }
  Amended(const Amended&) = delete;
  Amended& operator=(const Amended&) = delete;
  [[nodiscard]] Fields* get() const { return fields_; }

 private:
  Fields* fields_;
  Fields original_{};
};

bool is_single_threaded(void* worker) {
  WorkerFields attributes[64] = {{WorkerFields::kThreadModeField, WorkerFields::single}};
  return ucp.query(worker, attributes) != kUcxOk || attributes->thread_mode == WorkerFields::single;
}

unsigned progress_worker(void* worker) {
  const unsigned events = ucp.progress(worker);
  engine_turned(events != 0);
  return events;
}

}  // namespace

Ucx& Ucx::instance() {
  static auto* const kept = new Ucx;
  return *kept;
}

const char* Ucx::name() {
  const std::lock_guard lock{mutex_};
  return ever_waking_ ? "ucx" : nullptr;
}

void Ucx::after_load(const loader::Object& part) {
  const auto find = [](auto*& function, const char* name) {
    return loader::find_import(function, name, "libucp");
  };
  if (!part.imports("ucp_") || !find(ucp.init, "ucp_init_version") ||
      !find(ucp.create, "ucp_worker_create") || !find(ucp.query, "ucp_worker_query") ||
      !find(ucp.get_descriptor, "ucp_worker_get_efd") || !find(ucp.arm, "ucp_worker_arm") ||
      !find(ucp.progress, "ucp_worker_progress") || !find(ucp.destroy, "ucp_worker_destroy")) {
    return;
  }
  const loader::Hook hooks[]{{"ucp_init_version", init},
                             {"ucp_worker_create", create_worker},
                             {"ucp_worker_progress", progress_worker},
                             {"ucp_worker_destroy", destroy_worker}};
  loader::hook_imports(part, hooks);
}

Ucx::Status Ucx::init(unsigned major, unsigned minor, const void* parameters,
                      const void* configuration, void** context) {
  const Settings settings = read_settings(nullptr);
  if (settings.wake == Wake::events && settings.mode == Mode::on) {
    const Amended<ContextFields> amended{parameters};
    if (amended.get() != nullptr) {
      amended.get()->features |= ContextFields::kWakeupFeature;
      if (ucp.init(major, minor, parameters, configuration, context) == kUcxOk) {
        const std::lock_guard lock{instance().mutex_};
        instance().waking_contexts_.push_back(*context);
        return kUcxOk;
      }
    }
  }
  return ucp.init(major, minor, parameters, configuration, context);
}

Ucx::Status Ucx::create_worker(void* context, const void* parameters, void** worker) {
  // On InfiniBand the two modes differ by one fence.
  const Amended<WorkerFields> amended{parameters};
  if (WorkerFields* asked = amended.get()) {
    const bool given = (asked->field_mask & WorkerFields::kThreadModeField) != 0;
    if (!given || asked->thread_mode == WorkerFields::single) {
      *asked = {asked->field_mask | WorkerFields::kThreadModeField, WorkerFields::serialized};
    }
  }
  const Status status = ucp.create(context, parameters, worker);
  if (status != kUcxOk) return status;

  Worker made{*worker, -1, is_single_threaded(*worker)};
  Ucx& self = instance();
  std::unique_lock lock{self.mutex_};
  const bool waking = std::ranges::count(self.waking_contexts_, context) != 0;
  if (waking && ucp.get_descriptor(*worker, &made.descriptor) != kUcxOk) made.descriptor = -1;
  self.ever_waking_ |= made.descriptor >= 0;
  self.workers_.push_back(made);
  const std::function<void()> tell = made.single_threaded ? self.on_single_threaded_ : nullptr;
  lock.unlock();
  if (tell) tell();
  return status;
}

void Ucx::destroy_worker(void* worker) {
  {
    const std::lock_guard lock{instance().mutex_};
    std::erase_if(instance().workers_, [&](const Worker& each) { return each.handle == worker; });
  }
  ucp.destroy(worker);
}

bool Ucx::has_single_threaded_worker(std::function<void()> on_later) {
  const std::lock_guard lock{mutex_};
  on_single_threaded_ = std::move(on_later);
  return std::ranges::any_of(workers_, &Worker::single_threaded);
}

bool Ucx::arm(std::vector<pollfd>& descriptors) {
  const std::lock_guard lock{mutex_};
  bool quiet = true;
  for (const Worker& worker : workers_) {
    if (worker.descriptor < 0) continue;
    const Status status = ucp.arm(worker.handle);
    if (status == kUcxOk) descriptors.push_back({worker.descriptor, POLLIN, 0});
    quiet &= status != kUcxBusy;
  }
  return quiet;
}

}  // namespace overlap::progress
