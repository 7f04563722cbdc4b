#include "progress/preload/interpose/start_up.hpp"

#include <pthread.h>

#include <cstring>

#include "progress/preload/interpose/bypass.hpp"
#include "progress/preload/interpose/call.hpp"
#include "progress/preload/interpose/handlers.hpp"
#include "support/job_id.hpp"
#include "support/node.hpp"

namespace overlap::preload {
namespace {

using progress::Gate;
using progress::Mode;
using progress::notice_once;
using progress::ThreadLevel;

constexpr auto kOfProgram = progress::Cause::program;
constexpr auto kOfRank = progress::Cause::rank;

int launcher_ranks_on_node() try {
  return support::find_local_rank().value_or(support::LocalRank{}).count.value_or(0);
} catch (const std::invalid_argument&) {
  return 0;  // The survey reports a launcher's variable that it needs and cannot read.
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

}  // namespace

StartUp::StartUp(progress::Settings settings, int asked, bool on_request)
    : settings_{std::move(settings)},
      asked_{asked},
      on_request_{on_request},
      roll_{*new progress::Roll{settings_.local ? "" : support::job_id()}} {}

int StartUp::level_to_request(bool needs_multiple) const {
  if (settings_.mode != Mode::on || on_request_) return asked_;
  if (needs_multiple || settings_.thread_level == ThreadLevel::multiple ||
      (settings_.thread_level == ThreadLevel::automatic && quirks::multiple_is_harmless() &&
       program_has_newer_calls())) {
    return MPI_THREAD_MULTIPLE;
  }
  return std::max<int>(asked_, MPI_THREAD_SERIALIZED);
}

void StartUp::begin_layer(int real) {
  layer.runtime = &progress::Runtime::instance();
  try {
    call_roll();
    warn(real);
    attach(real);
    if (on_request_) return;
    if (settings_.mode == Mode::on && real < MPI_THREAD_SERIALIZED) {
      return layer.runtime->retire(kOfProgram, "this MPI does not grant MPI_THREAD_SERIALIZED" +
                                                   quirks::advice_on_threads());
    }
    inspect_program();
    if (asked_ == MPI_THREAD_SINGLE && real == MPI_THREAD_SERIALIZED &&
        settings_.thread_level == ThreadLevel::automatic) {
      quirks::relax_locks();
    }
    layer.runtime->run_unasked(progress::survey_roll(settings_, cpus_, roll_, whole_node_));
  } catch (const std::exception& error) {
    layer.runtime->retire(kOfRank, std::string{"it cannot be started: "} + error.what());
  }
}

void StartUp::call_roll() {
  progress::Card card{.rank = support::world_rank(),
                      .rings = settings_.wake != progress::Wake::timer,
                      .has_threads = asked_ == MPI_THREAD_MULTIPLE};
  cpus_ = progress::own_cpus(settings_);
  destination_ = progress::report_destination(settings_);
  std::string problem = progress::problem_with(settings_, cpus_);
  if (problem.empty() && (card.rank == 0 || settings_.local)) {
    problem = progress::problem_with_destination(destination_);
  }
  card.refuses = !problem.empty();
  write_if_it_fits(progress::encode(cpus_), card.cpus);
  write_if_it_fits(destination_, card.report);
  roll_.exchange(card);

  const auto& members = roll_.members();
  whole_job_ = std::ssize(members) == support::world_size();
  const bool is_split = support::split_job(support::world_size()).has_value();
  whole_node_ = (whole_job_ && !is_split) || std::ssize(members) == launcher_ranks_on_node();
  progress::share_notices(roll_, settings_.local || members.front().card->rank == 0 ||
                                     !whole_node_ || !is_in_first_program());
  const auto refuses = [](const progress::Roll::Member& member) { return member.card->refuses; };
  if (std::ranges::any_of(members, refuses)) refuse(problem);
  // One rank's wish for a report holds for its node.
  const auto wants = [](const progress::Roll::Member& member) {
    return member.card->report[0] != 0;
  };
  if (const auto first = std::ranges::find_if(members, wants); first != members.end()) {
    destination_ = first->card->report.data();
  }
}

// `problem` is empty if it is another rank's.
void StartUp::refuse(const std::string& problem) const {
  // The ranks of the first node most likely have the same problem, and will end the job.
  const bool is_first_node = settings_.local || roll_.members().front().card->rank == 0;
  if (!is_first_node) support::let_first_rank_speak();
  if (problem.empty() && !whole_job_) support::let_first_rank_speak();
  if (!problem.empty()) notice_once(kOfRank, problem);
  // Only a rank that knows of all others can expect them in MPI_Finalize.
  whole_job_ ? PMPI_Finalize() : PMPI_Abort(MPI_COMM_WORLD, 2);
  std::exit(2);
}

void StartUp::warn(int real) const {
  if (on_request_) return;
  if (const auto split = support::split_job(support::world_size());
      split && split->world_rank == 1) {
    progress::notice(
        "the launcher's processes did not join one job; is it another MPI's launcher?");
  }
  if (roll_.error() != 0) {
    notice_once(kOfRank, "rank " + std::to_string(support::world_rank()) +
                             " cannot share memory with its node through /proc (" +
                             std::strerror(roll_.error()) + "), so it has no doorbell");
  }
  if (settings_.mode != Mode::on || real < MPI_THREAD_SERIALIZED) return;
  if (settings_.thread_level == ThreadLevel::multiple && real < MPI_THREAD_MULTIPLE) {
    notice_once(kOfProgram,
                "this MPI does not offer MPI_THREAD_MULTIPLE, so PROGRESS_THREAD_LEVEL is ignored");
  } else if (settings_.thread_level == ThreadLevel::serialized && asked_ == MPI_THREAD_MULTIPLE) {
    notice_once(kOfProgram,
                "the program asked for MPI_THREAD_MULTIPLE, so PROGRESS_THREAD_LEVEL is ignored");
  }
  if (const char* variable = quirks::own_thread_variable()) {
    notice_once(kOfProgram, std::string{variable} + " is also set, and its thread spins: unset it");
  }
}

void StartUp::attach(int real) {
  // The baton is safe only where MPI lets in one thread at a time, whatever was asked for.
  const Gate::Entry entry = real == MPI_THREAD_MULTIPLE ? Gate::Entry::counted : Gate::best_baton();
  auto* traffic = new Traffic{entry, roll_, settings_.wake != progress::Wake::timer};
  traffic->gate.hold();  // The runtime releases it when its thread runs.
  layer.timed = !destination_.empty() && !on_request_;
  layer.observing = settings_.mode == Mode::observe && !on_request_;
  layer.program_is_threaded = std::min(asked_, real) == MPI_THREAD_MULTIPLE;
  if (quirks::file_requests_need_tests() && !layer.observing && !on_request_) {
    const auto has_threads = [](const auto& member) { return member.card->has_threads; };
    traffic->files.enable(whole_job_ ? roll_.agreements() : std::span<Agreement>{},
                          std::ranges::any_of(roll_.members(), has_threads));
  }
  traffic->lingers = !layer.observing;
  layer.runtime->attach(
      {.gate = &traffic->gate,
       .threads_granted = real >= MPI_THREAD_SERIALIZED,
       .on_thread_start = [] { this_thread.nested = this_thread.is_progress_thread = true; },
       .before_burst = [traffic] { traffic->ring_targets(); },
       .with_each_poll = [traffic] { traffic->files.advance(false); },
       .waits = layer.timed ? &traffic->waits : nullptr,
       .all_can_ring = std::ssize(traffic->neighbours.all()) + 1 == support::world_size()},
      settings_, destination_);
  pthread_atfork(nullptr, nullptr, [] { layer.end(); });
  this_thread.initialized_mpi = true;
  this_thread.has_baton = entry == Gate::Entry::baton;
  layer.traffic = traffic;
  layer.fall_behind();
}

void catch_up() {
  // Only the thread that initialised MPI can end a pause, or open the fast path.
  if (this_thread.initialized_mpi || layer.program_is_threaded) layer.behind = false;
  progress::RankState& state = layer.runtime->rank_state;
  try {
    state.find_gpus();
    inspect_program();
  } catch (const std::exception& error) {
    layer.runtime->retire(kOfRank, error.what());
  }
  // Any message may be in a GPU's memory, and only the full path captures the context.
  if (this_thread.has_baton && !layer.timed && !state.has_gpu()) layer.fast_thread = &this_thread;
  // Every call has a part in a collective file access.
  const Traffic* const traffic = layer.traffic.load();
  if (load_may_be_under_way() || (traffic != nullptr && traffic->files.any())) layer.behind = true;
  if (layer.behind.load() || traffic == nullptr) layer.fast_thread = nullptr;
  run_deferred();
}

}  // namespace overlap::preload
