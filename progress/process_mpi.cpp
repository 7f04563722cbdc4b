// What the process does around MPI_Init and MPI_Finalize.
#include <dlfcn.h>
#include <sys/stat.h>

#include <ranges>

#include "progress/process.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/report/lateness.hpp"
#include "progress/wrappers/state.hpp"
#include "progress/wrappers/wrappers.hpp"
#include "support/abort.hpp"
#include "support/job_id.hpp"
#include "support/node.hpp"
#include "support/processes.hpp"

namespace overlap::progress {
namespace {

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

std::optional<support::LocalRank> launchers_view() try {
  return support::find_local_rank();
} catch (const std::invalid_argument&) {
  return {};  // That is reported where the variable is needed.
}

// Inside a node the doorbell serves, and events would only cost.
Events events_for(const Settings& settings) {
  if (settings.mode != Mode::on || settings.wake == Wake::timer) return Events::no;
  if (settings.wake == Wake::events) return Events::regardless;
  if (settings.local) return Events::from_all;
  return support::launched_on_one_node() ? Events::no : Events::from_other_nodes;
}

// In a job of several programs, rank 0 speaks only for the first.
bool is_in_first_program() {
  int* number = nullptr;
  int found = 0;
  return PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &number, &found) != MPI_SUCCESS ||
         found == 0 || *number <= 0;
}

template <std::size_t size>
void write_if_it_fits(const std::string& text, std::array<char, size>& field) {
  if (text.size() < size) text.copy(field.data(), size);
}

// Empty if nothing keeps this rank from the others: those that are missing then lack the library.
std::string why_ranks_cannot_meet(const NodeRegistry& registry) {
  const auto local = launchers_view();
  const int expected = local ? local->count.value_or(2) : support::world_size();
  if (std::ssize(registry.members()) >= expected) return {};
  if (registry.error() != 0) return std::strerror(registry.error());
  if (support::job_id().empty()) return "the launcher gives the job no id that it can see";
  const pid_t launcher = local ? support::launcher_process(*local) : 0;
  if (launcher == 0) return "it has a PID namespace of its own";
  // Each network namespace has its own entries there, which any user may see.
  const auto network_of = [](const std::string& process) {
    struct stat status {};
    return stat(("/proc/" + process + "/net/unix").c_str(), &status) == 0 ? status.st_ino : 0;
  };
  const ino_t launchers = network_of(std::to_string(launcher));
  return launchers != 0 && launchers != network_of("self") ? "it has a network namespace of its own"
                                                           : "";
}

// `problem` is empty if it is another rank's.
[[noreturn]] void end_job(const std::string& problem, bool is_first_node, bool whole_job) {
  // The ranks of the first node most likely have the same problem, and will end the job.
  if (!is_first_node) support::let_first_rank_speak();
  if (problem.empty() && !whole_job) support::let_first_rank_speak();
  if (!problem.empty()) notice_once(HoldsFor::rank, problem);
  // Only a rank that knows of all others can expect them in MPI_Finalize.
  if (!whole_job) support::abort_job(2);
  PMPI_Finalize();
  std::exit(2);
}

[[gnu::destructor]] void at_exit() {
  if (wrappers.tracker.load() != nullptr && wrappers.timed) {
    notice_once(HoldsFor::program, "the program ended without MPI_Finalize, so there is no report");
  }
}

}  // namespace

int Process::initialize_mpi(int* argc, char*** argv, std::optional<int> asked, int* provided,
                            const std::function<int()>& as_asked) {
  if (std::exchange(saw_mpi_init_, true)) return as_asked();
  settings_ = read_settings(nullptr);
  const bool unasked = preloaded_ && !on_request_;
  if (unasked && settings_.mode == Mode::off && settings_.problem.empty()) return as_asked();

  const Nested nested;
  RankState::before_mpi_init();
  const std::string job = settings_.local ? "" : support::job_id();
  const bool second_copy = wraps_wrappers(*loader::mpi_library) && !job.empty();
  auto& registry = *new NodeRegistry{second_copy ? job + '+' : job};
  const int wanted = asked.value_or(default_level());
  const int requested = unasked ? level_to_request(wanted) : wanted;
  if (off_because_.empty() && requested >= MPI_THREAD_SERIALIZED) {
    events_wanted = events_for(settings_);
  }
  if (requested != MPI_THREAD_MULTIPLE) Gate::for_one_thread();  // Before MPI starts threads.
  const int result =
      requested != wanted ? real_init_thread(argc, argv, requested, &real_level_) : as_asked();
  if (result != MPI_SUCCESS) return result;
  PMPI_Query_thread(&real_level_);
  if (requested != wanted) visible_level_ = wanted;
  if (provided != nullptr) *provided = std::min(real_level_, visible_level_);
  this_thread.initialized_mpi = true;
  began_ = Clock::now();
  try {
    join_node(registry, unasked, wanted);
  } catch (const std::exception& error) {
    keep_off(HoldsFor::rank, std::string{"it cannot be started: "} + error.what());
  }
  return result;
}

int Process::level_to_request(int asked) const {
  if (settings_.mode != Mode::on || !off_because_.empty()) return asked;
  if (threaded_session_ || settings_.thread_level == ThreadLevel::multiple) {
    return MPI_THREAD_MULTIPLE;
  }
  return std::max<int>(asked, MPI_THREAD_SERIALIZED);
}

// A linked program learns of a bad setting from progress_init, and starts the thread itself.
void Process::join_node(NodeRegistry& registry, bool with_thread, int asked) {
  RankInfo info{.rank = support::world_rank(), .rings = settings_.wake != Wake::timer};
  const placement::RankCpus own = own_cpus(settings_);
  std::string destination =
      with_thread || !settings_.report.empty() ? report_destination(settings_) : "";
  std::string problem = with_thread ? problem_with(settings_) : "";
  if (problem.empty() && (info.rank == 0 || settings_.local)) {
    problem = problem_with_destination(destination);
  }
  info.refuses = !problem.empty();
  write_if_it_fits(encode(own), info.cpus);
  write_if_it_fits(destination, info.report);
  registry.exchange(info);

  const auto& members = registry.members();
  const bool whole_job = std::ssize(members) == support::world_size();
  const auto local = launchers_view();
  const bool whole_node = (whole_job && !support::split_job(support::world_size())) ||
                          (local && std::ssize(members) == local->count);
  const bool is_first_node = settings_.local || members.front().info->rank == 0;
  share_notices(registry, is_first_node || !whole_node || !is_in_first_program());
  if (std::ranges::any_of(members, &RankInfo::refuses, &NodeRegistry::Member::info)) {
    end_job(problem, is_first_node, whole_job);
  }
  // One rank's wish for a report holds for its node.
  for (const NodeRegistry::Member& member : std::views::reverse(members)) {
    if (member.info->report[0] != '\0') destination = member.info->report.data();
  }
  if (!destination.empty()) delivery_.emplace(destination, settings_.local);
  wrappers.timed = Waiter::counts_unserved = delivery_ && with_thread;
  wrappers.observes = settings_.mode == Mode::observe;
  if (const std::string why = why_ranks_cannot_meet(registry); !why.empty() && !settings_.local) {
    notice_once(HoldsFor::rank, "a rank cannot meet the others of its node (" + why +
                                    "), so it has no doorbell, and the timer serves it");
  }

  const auto locked = lock();
  make_tracker(registry);
  if (!with_thread) return;
  warn(asked);
  if (settings_.mode == Mode::on && real_level_ < MPI_THREAD_SERIALIZED) {
    keep_off(HoldsFor::program,
             "this MPI does not grant MPI_THREAD_SERIALIZED" + quirks::advice_on_threads());
  }
  if (asked == MPI_THREAD_SINGLE && real_level_ == MPI_THREAD_SERIALIZED &&
      settings_.thread_level == ThreadLevel::automatic) {
    quirks::relax_locks();
  }
  cpus_ = choose_cpus(settings_, own, registry, whole_node);
  start_thread(settings_.mode == Mode::observe);
  set_running(true);
}

void Process::warn(int asked) const {
  if (const auto split = support::split_job(support::world_size());
      split && split->world_rank == 1) {
    notice("the launcher's processes did not join one job; is it another MPI's launcher?");
  }
  if (settings_.mode != Mode::on || real_level_ < MPI_THREAD_SERIALIZED) return;
  if (settings_.thread_level == ThreadLevel::multiple && real_level_ < MPI_THREAD_MULTIPLE) {
    notice_once(HoldsFor::program,
                "this MPI does not offer MPI_THREAD_MULTIPLE, so PROGRESS_THREAD_LEVEL is ignored");
  } else if (settings_.thread_level == ThreadLevel::serialized && asked == MPI_THREAD_MULTIPLE) {
    notice_once(HoldsFor::program,
                "the program asked for MPI_THREAD_MULTIPLE, so PROGRESS_THREAD_LEVEL is ignored");
  }
  if (const char* variable = quirks::own_thread_variable()) {
    notice_once(HoldsFor::program,
                std::string{variable} + " is also set, and its thread spins: unset it");
  }
}

// A later MPI_Init then asks for MPI_THREAD_MULTIPLE. After an earlier one, the wrappers end if
// they count on one thread at a time.
void Process::admit_threaded_session() {
  threaded_session_ = true;
  const Tracker* tracker = tracker_.load();
  if (tracker == nullptr || tracker->gate.entry() == Gate::Entry::counted) return;
  keep_off(
      HoldsFor::program,
      "a session has MPI_THREAD_MULTIPLE; set PROGRESS_THREAD_LEVEL=multiple to keep the thread");
  open_wrappers(false);
}

void Process::before_mpi_finalize() {
  Tracker* const tracker = tracker_.load();
  if (forked_ || (tracker == nullptr && !delivery_)) return;
  if (tracker != nullptr && tracker->gate.inside()) {
    keep_off(HoldsFor::rank, "an MPI call never returned, as after a longjmp");
  }
  const Nested nested;
  const auto locked = lock();
  if (!mpi_is_active() || std::exchange(mpi_finalized_, true)) return;
  try {
    const std::string late_because = delivery_ && thread_ ? why_late(thread_->id()) : "";
    end_thread();
    open_wrappers(false);
    quirks::prepare_finalize();
    contribute_to_report(late_because);
    if (tracker != nullptr) tracker->neighbours.close();
  } catch (const std::exception& error) {
    notice_once(HoldsFor::rank, std::string{"cannot finish in order: "} + error.what());
  }
}

void Process::contribute_to_report(const std::string& late_because) {
  if (!delivery_) return;
  Tracker* const tracker = tracker_.load();
  RankReport own{.rank = support::world_rank(),
                 .wall = Clock::now() - began_,
                 .waits = tracker != nullptr ? tracker->waits : Waits{},
                 .thread = read_stats(),
                 .wakeups_by = counts().wakeups_by,
                 .unserved = {}};
  write_if_it_fits(late_because, own.late_because);
  const std::lock_guard locked{load_mutex_};
  off_because_.copy(own.off_because.data(), own.off_because.size() - 1);
  if (tracker != nullptr && off_because_.empty() && (where_ || observing_)) {
    std::string sources;
    for (WakeSource* source : sources_in_use()) {
      if (const char* name = source->name()) sources.append(name).append(" ");
    }
    own.has_events = !sources.empty();
    own.needs_events = !tracker->neighbours.are_whole_job();
    write_if_it_fits(sources + (tracker->neighbours.all().empty() ? "timer" : "doorbell timer"),
                     own.wake_sources);
    if (wrappers.timed && (own.has_events || tracker->neighbours.are_whole_job())) {
      own.unserved = Duration{tracker->gate.bell().unserved.load()};
    }
  }
  delivery_->contribute(!wrappers.timed                   ? "linked"
                        : settings_.mode == Mode::observe ? "observe"
                                                          : "on",
                        own);
}

void Process::after_mpi_finalize() try {
  if (forked_) return;
  const auto locked = lock();
  if (void* handle = std::exchange(mpi_handle_, nullptr)) dlclose(handle);
  if (const auto delivery = std::exchange(delivery_, std::nullopt)) delivery->deliver();
} catch (const std::exception& error) {
  notice(std::string{"cannot make the report: "} + error.what());
}

}  // namespace overlap::progress
