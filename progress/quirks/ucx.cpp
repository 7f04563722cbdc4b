#include "progress/quirks/ucx.hpp"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "progress/loader/abi.hpp"
#include "progress/settings.hpp"

namespace overlap::quirks::ucx {
namespace {

// UCX's structures only ever grow at the end, so their beginnings serve for every version, and the
// build needs no UCX.
struct ContextParameters {
  static constexpr std::uint64_t kWakeupFeature = 1 << 4;
  std::uint64_t field_mask, features;
};
struct WorkerFields {  // Both ucp_worker_params_t and ucp_worker_attr_t.
  static constexpr std::uint64_t kThreadModeField = 1;
  enum Mode : int { single, serialized, multi };
  std::uint64_t field_mask;
  Mode thread_mode;
};
constexpr int kOk = 0;
constexpr int kBusy = -15;

// ucs_status_t is one byte wide.
using Status = std::int8_t;

struct Worker {
  void* handle;
  int descriptor;
  bool thread_safe;
  Status (*arm)(void*);
};

struct Records {
  std::mutex mutex;
  std::vector<void*> waking_contexts;
  std::vector<Worker> waking_workers;
  bool has_single_threaded = false;
  std::function<void()> on_single_threaded;
};

Records& records() {
  static auto* const kept = new Records;
  return *kept;
}

template <class Function>
Function* real(const void* caller, const char* name) {
  return reinterpret_cast<Function*>(loader::in_ucx_of(caller, name));
}

// A program or a GPU library may have workers of its own, which its own threads drive.
bool is_part_of_mpi(const void* caller) {
  const std::string_view file = loader::file_name(loader::home_of(caller).dli_fname);
  return file.starts_with("libmpi") || file.starts_with("mca_") || file.starts_with("libmca_") ||
         file.starts_with("libopen-pal");
}

// Changes the beginning of a caller's structure for one call. A copy is impossible, since its size
// is unknown; and only one on the stack is sure to be writable, and not to be another thread's.
template <class Fields>
class Patch {
 public:
  explicit Patch(const void* fields) : fields_{static_cast<Fields*>(const_cast<void*>(fields))} {
    constexpr std::uintptr_t kCallersFrames = 64 << 10;
    const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    if (reinterpret_cast<std::uintptr_t>(fields) - here > kCallersFrames) fields_ = nullptr;
    if (fields_ != nullptr) original_ = *fields_;
  }
  ~Patch() {
    if (fields_ != nullptr) *fields_ = original_;
  }
  Patch(const Patch&) = delete;
  Patch& operator=(const Patch&) = delete;
  [[nodiscard]] Fields* get() const { return fields_; }

 private:
  Fields* fields_;
  Fields original_{};
};

WorkerFields::Mode mode_of(const void* caller, void* worker) {
  WorkerFields attributes[64] = {{WorkerFields::kThreadModeField, WorkerFields::single}};
  auto* query = real<Status(void*, void*)>(caller, "ucp_worker_query");
  return query(worker, attributes) == kOk ? attributes->thread_mode : WorkerFields::single;
}

}  // namespace

int init(const void* caller, unsigned major, unsigned minor, const void* parameters,
         const void* configuration, void** context) {
  auto* const next = real<Status(unsigned, unsigned, const void*, const void*, void**)>(
      caller, "ucp_init_version");
  const progress::Settings settings = progress::read_settings(nullptr);
  if (settings.wake == progress::Wake::events && settings.mode == progress::Mode::on &&
      is_part_of_mpi(caller)) {
    const Patch<ContextParameters> patch{parameters};
    if (patch.get() != nullptr) {
      patch.get()->features |= ContextParameters::kWakeupFeature;
      if (next(major, minor, parameters, configuration, context) == kOk) {
        const std::lock_guard lock{records().mutex};
        records().waking_contexts.push_back(*context);
        return kOk;
      }
    }
  }
  return next(major, minor, parameters, configuration, context);
}

int create_worker(const void* caller, void* context, const void* parameters, void** worker) {
  auto* const next = real<Status(void*, const void*, void**)>(caller, "ucp_worker_create");
  if (progress::read_settings(nullptr).mode == progress::Mode::off) {
    return next(context, parameters, worker);
  }
  // For any caller, since the MPI's engine also drives the workers of its collective libraries. On
  // InfiniBand the two modes differ by one fence.
  const Patch<WorkerFields> patch{parameters};
  if (WorkerFields* asked = patch.get()) {
    const bool given = (asked->field_mask & WorkerFields::kThreadModeField) != 0;
    if (!given || asked->thread_mode == WorkerFields::single) {
      *asked = {asked->field_mask | WorkerFields::kThreadModeField, WorkerFields::serialized};
    }
  }
  const Status status = next(context, parameters, worker);
  if (status != kOk || !is_part_of_mpi(caller)) return status;

  const WorkerFields::Mode mode = mode_of(caller, *worker);
  Worker made{*worker, -1, mode == WorkerFields::multi,
              real<Status(void*)>(caller, "ucp_worker_arm")};
  auto* const get_descriptor = real<Status(void*, int*)>(caller, "ucp_worker_get_efd");
  Records& all = records();
  std::unique_lock lock{all.mutex};
  if (std::ranges::count(all.waking_contexts, context) != 0 &&
      get_descriptor(*worker, &made.descriptor) == kOk) {
    all.waking_workers.push_back(made);
  }
  if (mode != WorkerFields::single) return status;
  all.has_single_threaded = true;
  const std::function<void()> tell = all.on_single_threaded;
  lock.unlock();
  if (tell) tell();
  return status;
}

void destroy_worker(const void* caller, void* worker) {
  {
    const std::lock_guard lock{records().mutex};
    std::erase_if(records().waking_workers,
                  [&](const Worker& each) { return each.handle == worker; });
  }
  real<void(void*)>(caller, "ucp_worker_destroy")(worker);
}

bool calls_pass_us() {
  const char* path =
      loader::home_of(dlsym(dlopen(nullptr, RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_create"))
          .dli_fname;
  return std::string_view{loader::file_name(path)}.starts_with("libprogress");
}

bool has_single_threaded_worker(std::function<void()> on_later) {
  const std::lock_guard lock{records().mutex};
  records().on_single_threaded = std::move(on_later);
  return records().has_single_threaded;
}

bool arm(std::vector<int>& descriptors, bool exclusive) {
  const std::lock_guard lock{records().mutex};
  bool quiet = true;
  for (const Worker& worker : records().waking_workers) {
    if (!exclusive && !worker.thread_safe) continue;
    const Status status = worker.arm(worker.handle);
    if (status == kOk) descriptors.push_back(worker.descriptor);
    quiet &= status != kBusy;
  }
  return quiet;
}

}  // namespace overlap::quirks::ucx
