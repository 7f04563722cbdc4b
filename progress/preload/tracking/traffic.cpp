#include "progress/preload/tracking/traffic.hpp"

#include <bit>

namespace overlap::preload {
namespace {

using namespace std::chrono_literals;
using progress::Activity;
using progress::Gate;

// Time for a short operation and its reply. Anything longer is the thread's job.
constexpr progress::Duration kLinger = 3us;

}  // namespace

Traffic::Traffic(Gate::Entry entry, const progress::Roll& roll, bool rings)
    : neighbours{roll, rings},
      gate{roll.own_bell(), entry},
      guard{entry == Gate::Entry::counted},
      bell_{gate.bell()},
      poll_{quirks::make_poll()} {}

Dependence Traffic::message(Direction direction, MPI_Count bytes, int rank, MPI_Comm comm) {
  if (rank == MPI_ANY_SOURCE) return anyone();
  const auto bits = std::bit_width(static_cast<std::uint64_t>(std::max<MPI_Count>(bytes, 0)));
  return {neighbours.peer(comm, rank), &message_predictors_[static_cast<int>(direction)][bits],
          direction == Direction::synchronous ? Cause::synchronous : Cause::message};
}

void Traffic::ask(const Dependence& on, Waiter& waiter) {
  if (on.cause != Cause::anyone) return waiter.ask(on);
  for (Peer& peer : neighbours.all()) waiter.ask({&peer, on.predictor, on.cause});
}

bool Traffic::is_predefined(MPI_Op op) const {
  const std::array predefined{MPI_SUM,    MPI_MAX,    MPI_MIN,     MPI_PROD, MPI_LAND,
                              MPI_BAND,   MPI_LOR,    MPI_BOR,     MPI_LXOR, MPI_BXOR,
                              MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  return std::ranges::find(predefined, op) != predefined.end();
}

// The baton's plain stores are for one thread, and any may call MPI_Info_set and the like at any
// time.
void Traffic::enter_shared(std::uint64_t call) {
  gate.entry() == Gate::Entry::baton ? gate.hold() : gate.enter(call);
}

void Traffic::leave_shared(std::uint64_t call) {
  if (gate.entry() == Gate::Entry::baton) return gate.release();
  if (gate.leave(call)) serve_newcomers();
}

void Traffic::ring_targets() {
  if (!bell_.has(progress::Demand::kWork)) return;
  const std::lock_guard lock{guard};
  requests.ring_targets();
  windows.ring_targets();
}

void Traffic::serve_newcomers() {
  const std::uint32_t arrivals = bell_.arrivals.load();
  // Whoever arrives from now on sees that this rank no longer drives MPI, and rings if need be.
  const auto served = [&] {
    return bell_.waiters.load(std::memory_order_relaxed) == 0 ||
           bell_.arrivals.load(std::memory_order_relaxed) != arrivals;
  };
  if (served() || gate.held()) return;
  // An observer must not serve.
  if (const std::unique_lock alone{lingering_, std::try_to_lock}; alone && lingers) {
    gate.enter(Activity::kInside);
    try {
      for (const auto give_up = Clock::now() + kLinger; !served() && Clock::now() < give_up;) {
        (*poll_)();
      }
    } catch (const support::MpiError&) {
      lingers = false;  // The program's own next call will meet that error.
    }
    std::ignore = gate.leave(Activity::kInside);
  }
  if (!served()) bell_.ring();
}

void Traffic::close() {
  poll_.reset();
  files.close();
  neighbours.close();
}

}  // namespace overlap::preload
