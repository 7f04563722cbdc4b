#include "progress/preload/interpose/bypass.hpp"

#include <set>

#include "progress/loader/objects.hpp"
#include "progress/preload/interpose/layer.hpp"
#include "progress/preload/interpose/wrappers.hpp"

namespace overlap::preload {
namespace {

using Names = std::set<std::string, std::less<>>;

// The loader's lock may be held, and the thread may be waiting for it.
constexpr std::chrono::seconds kWaitAtLoad{1};

// A GPU's libraries on a slow file system.
constexpr std::chrono::seconds kLongestLoad{5};

struct Findings {
  std::mutex mutex;
  Names looked_up;  // Before MPI_Init.
  unsigned long long objects_seen = 0;
  bool has_user_op = false;
  bool has_newer_reductions = false;
  std::atomic<Clock::time_point> loads_end_by{};
  bool paused = false;  // Only the thread that initialised MPI touches this.
};

Findings& findings() {
  static auto* const kept = new Findings;
  return *kept;
}

bool is_mpi_name(std::string_view name) {
  if (name.starts_with('P')) name.remove_prefix(1);
  return name.starts_with("MPI_") || name.starts_with("MPIX_");
}

bool is_newer(const std::string& name) {
  const std::string profiled = name.starts_with('P') ? name : 'P' + name;
  return find_wrapper(name.c_str()) == nullptr && needs_gate(name.c_str()) &&
         loader::in_mpi(profiled.c_str()) != nullptr;
}

bool mpi_has_newer_calls() {
  static const bool kHas = [] {
    const std::string_view names = loader::names_of(loader::in_mpi(loader::kLandmark));
    for (std::size_t at = 0; (at = names.find("PMPI", at)) != names.npos; ++at) {
      if (is_mpi_name(&names[at]) && is_newer(&names[at])) return true;
    }
    return false;
  }();
  return kHas;
}

struct Imports {
  Names all, of_plug_ins, in_fortran;
};

// What the program and its libraries take from MPI, without what MPI's own parts take.
Imports read_imports() {
  const std::string_view mpi =
      loader::file_name(loader::home_of(loader::in_mpi(loader::kLandmark)).dli_fname);
  const int startup_objects = loader::front.load()->startup_objects.load();
  Imports imports;
  loader::for_each_import([&](const loader::Object& object, const loader::Import& import) {
    const std::string_view name = import.name;
    if (name.starts_with("mpi_") && !object.name.starts_with("libmpi")) {
      imports.in_fortran.emplace(name);
    }
    if (!is_mpi_name(name) || object.name == mpi || object.name.starts_with("mca_") ||
        object.name.starts_with("libmca_")) {
      return;
    }
    imports.all.emplace(name);
    if (object.position >= startup_objects) imports.of_plug_ins.emplace(name);
  });
  return imports;
}

// A threaded program may call anything beside the thread, except what ends MPI.
bool is_harmful(std::string_view name) {
  return !layer.observing && (!layer.program_is_threaded || name.ends_with("MPI_Finalize"));
}

void retire(const std::string& reason) { layer.runtime->retire(progress::Cause::program, reason); }

void judge_lookup(const std::string& name) {
  if (is_harmful(name)) retire("the program looks " + name + " up itself, past this library");
}

void judge_imports(const Imports& imports, Traffic& traffic) {
  const bool deep_bound = loader::front.load()->deep_bound.load();
  for (const std::string& name : imports.of_plug_ins) {
    if (!deep_bound || !is_harmful(name) || !needs_gate(name.c_str())) continue;
    retire("the program uses RTLD_DEEPBIND, so a plug-in may call " + name + " past this library");
  }
  for (const std::string& name : imports.all) {
    if (!is_harmful(name) || !is_newer(name)) continue;
    if (!traffic.guard.needed()) {
      retire(name +
             " is newer than the MPI that this library was built with; build it with this one");
    } else if (name.find("educe") != name.npos || name.find("can") != name.npos) {
      const std::lock_guard lock{findings().mutex};
      findings().has_newer_reductions = true;
    }
  }
  for (const std::string_view name : imports.in_fortran) {
    using enum Destructors::Kind;
    if (name.starts_with("mpi_type_set_attr")) traffic.destructors.mark_all(type);
    if (name.starts_with("mpi_comm_set_attr") || name.starts_with("mpi_attr_put")) {
      traffic.destructors.mark_all(comm);
    }
  }
}

void judge_user_op() {
  std::unique_lock lock{findings().mutex};
  if (!findings().has_user_op || !findings().has_newer_reductions) return;
  lock.unlock();
  retire("the program has its own MPI_Op, and reductions that are newer than this library");
}

}  // namespace

bool program_has_newer_calls() { return std::ranges::any_of(read_imports().all, is_newer); }

void inspect_program() {
  Findings& found = findings();
  const unsigned long long objects = loader::objects_ever_loaded();
  std::unique_lock lock{found.mutex};
  const bool changed = found.objects_seen != objects;
  const Names looked_up = std::exchange(found.looked_up, {});
  lock.unlock();

  Traffic* const current = layer.traffic.load();
  if (current == nullptr) return;
  Traffic& traffic = *current;
  for (const std::string& name : looked_up) judge_lookup(name);
  if (changed) {
    const Imports imports = read_imports();
    hide_missing_calls(*loader::front.load());
    judge_imports(imports, traffic);
    judge_user_op();
    lock.lock();
    found.objects_seen = objects;
  }
  if (this_thread.initialized_mpi && std::exchange(found.paused, false)) traffic.gate.release();
}

bool load_may_be_under_way() {
  const Clock::time_point end = findings().loads_end_by.load();
  return end != Clock::time_point{} && Clock::now() < end;
}

void before_lookup(const char* name) {
  const Traffic* traffic = layer.traffic.load();
  if (is_nested(traffic) || !needs_gate(name)) return;
  if (traffic != nullptr) return judge_lookup(name);
  const std::lock_guard lock{findings().mutex};
  findings().looked_up.emplace(name);
}

// What will be loaded can be inspected only afterwards, and we do not see dlopen return. The same
// thread's next MPI call proves that it has.
void before_load(bool deep_bound) {
  Traffic* traffic = layer.traffic.load();
  if (traffic != nullptr && !this_thread.initialized_mpi) {
    findings().loads_end_by = Clock::now() + kLongestLoad;
  }
  layer.fall_behind();
  if (is_nested(traffic)) return;
  if (deep_bound) loader::front.load()->deep_bound = true;
  if (traffic == nullptr) return;
  const bool may_bypass =
      is_harmful("") && (deep_bound || (!traffic->guard.needed() && mpi_has_newer_calls()));
  // MPI-IO's first calls on the thread need the loader's lock, and a constructor may call MPI.
  if (!may_bypass && !traffic->files.any()) return;
  if (!this_thread.initialized_mpi) {
    if (may_bypass) retire("a second thread loads a plug-in that may call MPI past this library");
  } else if (!std::exchange(findings().paused, true)) {
    traffic->gate.hold(kWaitAtLoad);
  }
}

void hide_missing_calls(const loader::Front& front) {
  Names missing;
  loader::for_each_import([&](const loader::Object&, const loader::Import& import) {
    if (import.weak && is_mpi_name(import.name)) missing.emplace(import.name);
  });
  std::erase_if(missing, [&](const std::string& name) {
    return front.next(name.c_str()) != nullptr ||
           !loader::same_home(dlsym(RTLD_DEFAULT, name.c_str()), &front);
  });
  if (missing.empty()) return;
  loader::for_each_import([&](const loader::Object& object, const loader::Import& import) {
    if (import.weak && import.slot != nullptr && missing.contains(import.name)) {
      loader::redirect(object, import, nullptr);
    }
  });
}

void before_user_op() {
  {
    const std::lock_guard lock{findings().mutex};
    findings().has_user_op = true;
  }
  judge_user_op();
}

}  // namespace overlap::preload
