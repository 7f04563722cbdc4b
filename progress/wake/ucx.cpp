#include "progress/wake/ucx.hpp"

#include <cstdio>
#include <sstream>

#include "progress/loader/library.hpp"
#include "progress/loader/patch.hpp"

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
  void (*get_version)(unsigned*, unsigned*, unsigned*);
  void (*print)(void*, FILE*);
  void (*cleanup)(void*);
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

// UCX names them only in text: "#  resource 0 :  md 0 dev 0 flags -- rc_mlx5/mlx5_0:1".
std::set<std::string> transports_of(void* context) {
  char* text = nullptr;
  std::size_t bytes = 0;
  FILE* const stream = open_memstream(&text, &bytes);
  if (stream == nullptr) return {};
  ucp.print(context, stream);
  std::fclose(stream);
  std::istringstream words{text != nullptr ? text : ""};
  std::free(text);
  std::set<std::string> names;
  for (std::string word; words >> word;) {
    if (word == "flags" && words >> word >> word) names.insert(word.substr(0, word.find('/')));
  }
  return names;
}

// With the feature, UCX sends messages only over transports that have events (wireup/select.c).
// That would cost a job ROCm's, Level Zero's or EFA's, so any that is not listed here rules it out.
// `self` has none either: a rank's messages to itself then go as those to its neighbours do.
bool should_wake(void* context) {
  const std::set<std::string> verbs{"rc_verbs", "rc_mlx5", "dc_mlx5", "ud_verbs", "ud_mlx5"};
  const std::set<std::string> memory{"posix", "sysv", "xpmem"};
  // TCP's descriptors wake the thread anyway. The last three never carry messages between nodes.
  const std::set<std::string> others{"self",     "tcp",      "cma",    "knem",    "cuda_copy",
                                     "cuda_ipc", "gdr_copy", "rc_gda", "gga_mlx5"};
  std::array<unsigned, 3> version{};
  ucp.get_version(version.data(), &version[1], &version[2]);
  if (version < std::array{1U, 10U, 0U}) return false;  // Its cma and knem have no events.
  bool gains = false;
  for (const std::string& name : transports_of(context)) {
    if (!verbs.contains(name) && !memory.contains(name) && !others.contains(name)) return false;
    gains |= verbs.contains(name) || (memory.contains(name) && events_wanted == Events::from_all);
  }
  return gains;
}

bool is_single_threaded(void* worker) {
  WorkerFields attributes[64] = {{WorkerFields::kThreadModeField, WorkerFields::single}};
  return ucp.query(worker, attributes) != kUcxOk || attributes->thread_mode == WorkerFields::single;
}

// UCC serves the MPI, but also libraries such as cuSOLVERMp, which use it outside the gate. Only
// what it makes inside MPI_Init is surely the MPI's.
bool is_past_mpi_init() {
  int initialized = 0;
  return PMPI_Initialized(&initialized) != MPI_SUCCESS || initialized != 0;
}
constinit std::atomic<void*> mpis_ucc_worker{nullptr};  // Set inside MPI_Init.

template <bool by_ucc>
unsigned progress_worker(void* worker) {
  const unsigned events = ucp.progress(worker);
  if (!by_ucc || worker == mpis_ucc_worker) engine_turned(events != 0);
  return events;
}

}  // namespace

void Ucx::after_load(const loader::Object& object) {
  const auto find = [](auto*& function, const char* name) {
    return loader::find_import(function, name, "libucp");
  };
  const bool ucc = object.file_name().starts_with("libucc");
  if (!(ucc || loader::is_part_of_mpi(object)) || !object.imports("ucp_") ||
      !find(ucp.get_version, "ucp_get_version") || !find(ucp.init, "ucp_init_version") ||
      !find(ucp.print, "ucp_context_print_info") || !find(ucp.cleanup, "ucp_cleanup") ||
      !find(ucp.create, "ucp_worker_create") || !find(ucp.query, "ucp_worker_query") ||
      !find(ucp.get_descriptor, "ucp_worker_get_efd") || !find(ucp.arm, "ucp_worker_arm") ||
      !find(ucp.progress, "ucp_worker_progress") || !find(ucp.destroy, "ucp_worker_destroy")) {
    return;
  }
  const loader::Hook hooks[]{
      {"ucp_init_version", ucc ? init<true> : init<false>},
      {"ucp_worker_create", ucc ? create_worker<true> : create_worker<false>},
      {"ucp_worker_progress", ucc ? progress_worker<true> : progress_worker<false>},
      {"ucp_worker_destroy", destroy_worker}};
  loader::hook_imports(object, hooks);
  // UCX's blocking calls, such as ucp_ep_flush, turn the engine themselves.
  const auto library = loader::find_object(
      [](const loader::Object& each) { return each.file_name().starts_with("libucp"); });
  if (library && !ucc) loader::hook_imports(*library, {&hooks[2], 1});
}

// Only a context can tell its transports, so one that should not have the feature is made twice.
template <bool by_ucc>
Ucx::Status Ucx::init(unsigned major, unsigned minor, const void* parameters,
                      const void* configuration, void** context) {
  bool waking = false;
  if (events_wanted != Events::no && !(by_ucc && is_past_mpi_init())) {
    const Amended<ContextFields> amended{parameters};
    if (amended.get() != nullptr) {
      amended.get()->features |= ContextFields::kWakeupFeature;
      waking = ucp.init(major, minor, parameters, configuration, context) == kUcxOk;
    }
  }
  if (waking && events_wanted != Events::regardless && !should_wake(*context)) {
    ucp.cleanup(*context);
    waking = false;
  }
  if (!waking) {
    const Status status = ucp.init(major, minor, parameters, configuration, context);
    if (status != kUcxOk) return status;
  }
  Ucx& self = instance<Ucx>();
  const std::lock_guard lock{self.handles_mutex_};
  // It may have the address of one that has gone.
  self.waking_contexts_.erase(*context);
  if (waking) self.waking_contexts_.insert(*context);
  return kUcxOk;
}

template <bool by_ucc>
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
  if (by_ucc && !is_past_mpi_init()) mpis_ucc_worker = *worker;

  Ucx& self = instance<Ucx>();
  const std::lock_guard lock{self.handles_mutex_};
  int descriptor = -1;
  if (is_single_threaded(*worker)) {
    self.single_threaded_workers_.insert(*worker);
  } else if (self.waking_contexts_.contains(context) &&
             ucp.get_descriptor(*worker, &descriptor) == kUcxOk) {
    self.add(*worker, descriptor, [made = *worker] {
      const Status armed = ucp.arm(made);
      // With no collective in flight, UCC passes on only a few of the MPI's polls.
      if (by_ucc && armed == kUcxBusy) ucp.progress(made);
      return armed == kUcxOk ? Armed::yes : armed == kUcxBusy ? Armed::busy : Armed::failed;
    });
  }
  return status;
}

void Ucx::destroy_worker(void* worker) {
  Ucx& self = instance<Ucx>();
  before_destroying(worker);
  self.remove(worker);
  {
    const std::lock_guard lock{self.handles_mutex_};
    self.single_threaded_workers_.erase(worker);
  }
  ucp.destroy(worker);
}

bool Ucx::has_single_threaded_worker() {
  const std::lock_guard lock{handles_mutex_};
  return !single_threaded_workers_.empty();
}

}  // namespace overlap::progress
