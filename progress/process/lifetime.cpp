#include "progress/process/lifetime.hpp"

#include "progress/quirks/quirks.hpp"
#include "progress/wrappers/wrappers.hpp"
#include "support/job_id.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

// MPI_Abort calls exit with MPI's lock held, so the thread may never come out.
constexpr Duration kWaitAtExit = 100ms;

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

int level_with_thread(const Settings& settings, int asked) {
  if (settings.mode != Mode::on || !instance<Veto>().reason().empty()) return asked;
  if (settings.thread_level == ThreadLevel::multiple) return MPI_THREAD_MULTIPLE;
  return std::max<int>(asked, MPI_THREAD_SERIALIZED);
}

// Inside a node the doorbell serves, and events would only cost. A thread of the MPI's own would
// drive a queue while ours arms it.
Events events_for(const Settings& settings) {
  if (settings.mode != Mode::on || settings.wake == Wake::timer) return Events::no;
  if (quirks::own_thread_variable() != nullptr) return Events::no;
  if (settings.wake == Wake::events) return Events::regardless;
  if (settings.local) return Events::from_all;
  return support::launched_on_one_node() ? Events::no : Events::from_other_nodes;
}

// These polls also bind what the thread will call, which needs the dynamic linker's lock.
void look_for_turns(Rank& rank) {
  constexpr int kPolls = 64;
  const auto poll = quirks::make_poll();
  int seen = 0;
  for (int i = 0; i < kPolls; ++i) {
    engine.until_check = kPolls;
    (*poll)();
    seen += int{engine.until_check != kPolls};
  }
  rank.sees_turns = seen > 0;
  rank.sees_every_turn = seen > kPolls - BurstPolicy::kQuietPolls;  // A message may have come.
}

void warn(const Settings& settings, int asked, int granted) {
  if (const auto split = support::split_job(support::world_size());
      split && split->world_rank == 1) {
    notice("the launcher's processes did not join one job; is it another MPI's launcher?");
  }
  if (settings.mode != Mode::on) return;
  if (granted < MPI_THREAD_SERIALIZED) {
    keep_thread_off("this MPI does not grant MPI_THREAD_SERIALIZED" + quirks::advice_on_threads());
  } else if (settings.thread_level == ThreadLevel::multiple && granted < MPI_THREAD_MULTIPLE) {
    notice_once(HoldsFor::program,
                "this MPI does not offer MPI_THREAD_MULTIPLE, so PROGRESS_THREAD_LEVEL is ignored");
  } else if (settings.thread_level == ThreadLevel::serialized && asked == MPI_THREAD_MULTIPLE) {
    notice_once(HoldsFor::program,
                "the program asked for MPI_THREAD_MULTIPLE, so PROGRESS_THREAD_LEVEL is ignored");
  }
  if (const char* variable = quirks::own_thread_variable()) {
    notice_once(HoldsFor::program,
                std::string{variable} + " is also set, and its thread spins: unset it");
  }
}

[[gnu::destructor]] void at_exit() {
  if (wrappers.rank.load() != nullptr && instance<Lifetime>().owes_report()) {
    notice_once(HoldsFor::program, "the program ended without MPI_Finalize, so there is no report");
  }
}

}  // namespace

Lifetime::Lifetime() {
  wrappers.lifecycle = this;
  // The child would inherit any lock that the thread holds inside MPI.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Rank* held = nullptr;
  const auto before = [] {
    held = wrappers.rank.load();
    if (held != nullptr) held->gate.hold(kWaitAtExit);
  };
  const auto in_parent = [] {
    if (held != nullptr) held->sleeper.release();
  };
  pthread_atfork(before, in_parent, [] {
    // A process that forks before MPI_Init may start MPI in the child.
    instance<Lifetime>().forked_ = instance<Lifetime>().worker_.has_value();
    if (instance<Lifetime>().forked_) instance<Lifetime>().loads.freeze();
    close_wrappers();
  });
}

std::unique_lock<std::mutex> Lifetime::lock() {
  if (forked_) throw Error{PROGRESS_ERR_STATE, "libprogress cannot be used in the child of a fork"};
  return std::unique_lock{mutex_};
}

bool Lifetime::mpi_is_active() const {
  int initialized = 0;
  int finalized = 0;
  return !finalized_ && loader::mpi_library && PMPI_Initialized(&initialized) == MPI_SUCCESS &&
         PMPI_Finalized(&finalized) == MPI_SUCCESS && initialized != 0 && finalized == 0;
}

int Lifetime::real_level() {
  if (!worker_) PMPI_Query_thread(&real_level_);
  return real_level_;
}

void Lifetime::claim_thread() { is_claimed_ = read_settings(nullptr).mode != Mode::observe; }

int Lifetime::initialize(int* argc, char*** argv, std::optional<int> asked, int* provided,
                         const std::function<int()>& as_asked) {
  if (std::exchange(saw_mpi_init_, true)) return as_asked();
  loads.settle();
  const Settings settings = read_settings(nullptr);
  const bool with_thread = loads.is_preloaded() && !is_claimed_;
  if (with_thread && settings.mode == Mode::off) return as_asked();

  const Nested nested;
  RankState::before_mpi_init();
  const std::string job = settings.local ? "" : support::job_id();
  node_ = new Node{wraps_wrappers(*loader::mpi_library) && !job.empty() ? job + '+' : job};
  const int wanted = asked.value_or(default_level());
  const int requested = with_thread ? level_with_thread(settings, wanted) : wanted;
  if (instance<Veto>().reason().empty() && requested >= MPI_THREAD_SERIALIZED) {
    events_wanted = events_for(settings);
  }
  Gate::has_membarrier();  // Before MPI starts threads.
  const int result =
      requested != wanted ? real_init_thread(argc, argv, requested, &real_level_) : as_asked();
  if (result != MPI_SUCCESS) return result;
  PMPI_Query_thread(&real_level_);
  if (requested != wanted) visible_level_ = wanted;
  if (provided != nullptr) *provided = std::min(real_level_, visible_level_);
  try {
    node_->join(settings, with_thread);
    const auto locked = lock();
    set_up(settings, with_thread, true);
    if (!with_thread) return result;
    warn(settings, wanted, real_level_);
    worker_->start(settings, node_->cpus_for_thread(settings), settings.mode == Mode::observe);
    worker_->set_running(true);
  } catch (const std::exception& error) {
    const std::string reason = std::string{"it cannot be started: "} + error.what();
    instance<Veto>().keep_off(HoldsFor::rank, reason);
    if (!worker_) notice_once(HoldsFor::rank, "the thread stays off: " + reason);
  }
  return result;
}

Worker& Lifetime::require_worker(const Settings& settings) {
  if (worker_) return *worker_;
  node_ = new Node{""};
  node_->join_alone(settings);
  PMPI_Query_thread(&real_level_);
  set_up(settings, false, false);
  return *worker_;
}

void Lifetime::set_up(const Settings& settings, bool with_thread, bool saw_init) {
  reporter_.emplace(settings, node_->report_destination(), node_->registry(), with_thread);
  loads.keep();
  Rank& rank = *new Rank{node_->registry(), settings.wake != Wake::timer};
  for (WakeSource* source : wake_sources()) source->after_mpi_init();
  quirks::watch_engine();
  look_for_turns(rank);
  rank.handlers_run_locked =
      real_level_ == MPI_THREAD_MULTIPLE && std::string_view{OVERLAP_ABI} != "openmpi";
  worker_.emplace(rank, real_level_, saw_init, loads.hears_of_all());
  instance<Veto>().attach(rank.gate, rank.sleeper);
  if (reporter_->needs_recorder()) {
    recorders_poll_ = quirks::make_poll();
    rank.recorder.switch_on([this] { (*recorders_poll_)(); }, settings.mode == Mode::observe);
  }
  open_wrappers(rank);
  // Registered after MPI_Init, so it runs before MPI's own handlers and destructors.
  std::atexit([] { instance<Lifetime>().before_exit(); });
}

int Lifetime::finalize(int (*real)()) {
  if (forked_ || !reporter_ || !mpi_is_active()) return real();
  Rank* const rank = wrappers.rank.load();
  if (this_thread.caller != nullptr && this_thread.caller->now().inside()) {
    instance<Veto>().keep_off(HoldsFor::rank, "an MPI call never returned, as after a longjmp");
  }
  try {
    const Nested nested;
    const auto locked = lock();
    finalized_ = true;
    const RankReport own = worker_ ? worker_->end_for_good() : RankReport{};
    close_wrappers();
    recorders_poll_.reset();
    quirks::prepare_finalize();
    reporter_->contribute(own, rank ? &rank->recorder : nullptr,
                          rank ? rank->neighbours.all() : std::span<Peer>{});
  } catch (const std::exception& error) {
    notice_once(HoldsFor::rank, std::string{"cannot finish in order: "} + error.what());
  }
  close_wrappers();
  const int result = real();
  try {
    loads.let_go();
    reporter_->finish();
  } catch (const std::exception& error) {
    notice(std::string{"cannot make the report: "} + error.what());
  }
  return result;
}

void Lifetime::before_exit() {
  Rank* const rank = wrappers.rank.load();
  if (rank == nullptr) return;
  if (!this_thread.is_progress_thread) rank->gate.hold(kWaitAtExit);
  reporter_->give_up();
}

void Lifetime::explain(const char* reason) {
  if (saw_mpi_init_ || worker_ || forked_ || std::exchange(explained_, true) ||
      read_settings(nullptr).mode == Mode::off) {
    return;
  }
  const std::string off_because = instance<Veto>().reason();
  notice_once(HoldsFor::program,
              reason != nullptr ? reason
              : !off_because.empty()
                  ? "the thread stays off: " + off_because
                  : "MPI was initialised without passing this library, so it gave no progress");
}

}  // namespace overlap::progress
