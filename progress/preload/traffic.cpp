#include "progress/preload/traffic.hpp"

#include <bit>

namespace overlap::preload {
namespace {

using namespace std::chrono_literals;
using progress::Activity;
using progress::Gate;

// Time for a short operation and its reply. Anything longer is the thread's job.
constexpr progress::Duration kLinger = 3us;

}  // namespace

Traffic::Traffic(Gate::Entry entry, bool alone)
    : neighbours{alone},
      gate{neighbours.own_bell(), entry},
      guard{entry == Gate::Entry::counted},
      bell_{gate.bell()},
      poll_{std::in_place} {}

Dependence Traffic::message(Direction direction, MPI_Count bytes, int rank, MPI_Comm comm) {
  const auto bits = std::bit_width(static_cast<std::uint64_t>(std::max<MPI_Count>(bytes, 0)));
  return {neighbours.peer(comm, rank), &message_needs_[static_cast<int>(direction)][bits],
          direction == Direction::synchronous ? Cause::synchronous : Cause::message};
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
  gate.leave(call);
  serve_newcomers();
}

void Traffic::nudge_targets() {
  if (!bell_.busy.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock{guard};
  requests.nudge_targets();
  windows.nudge_targets();
}

void Traffic::linger() {
  const std::uint32_t arrivals = bell_.arrivals.load();
  seen_arrivals_.store(arrivals, std::memory_order_relaxed);
  // Whoever arrives from now on sees that this rank no longer drives MPI, and rings if need be.
  const auto served = [&] {
    return bell_.waiters.load(std::memory_order_relaxed) == 0 ||
           bell_.arrivals.load(std::memory_order_relaxed) != arrivals;
  };
  if (served() || gate.held()) return;
  const std::unique_lock alone{lingering_, std::try_to_lock};
  if (!alone) return;

  gate.enter(Activity::kInside);
  for (const auto give_up = Clock::now() + kLinger; !served() && Clock::now() < give_up;) {
    (*poll_)();
  }
  gate.leave(Activity::kInside);
  if (!served()) bell_.ring();
}

void Traffic::close() {
  poll_.reset();
  neighbours.close();
}

}  // namespace overlap::preload
