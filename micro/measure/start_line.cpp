#include "micro/measure/start_line.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace overlap::micro {
namespace {

constexpr int kClockTag = 31000;
// Of so many round trips, the shortest gives the fix.
constexpr int kRoundTrips = 20;
// Between the first two fixes, from which the first drift comes.
constexpr double kFirstSpanS = 0.02;
// NTP changes a clock's rate now and then, so a drift is trusted no longer than this.
constexpr double kLongestWithoutFixS = 1;
// The start lies this many usual delays ahead. Less drops more samples; more only takes longer.
constexpr double kLeadFactor = 3;
constexpr double kLeastLeadUs = 10;
// Many reads of the clock long, and shorter than an interrupt.
constexpr double kLateUs = 2;

}  // namespace

StartLine::StartLine(const Session& session)
    : session_{session}, by_clock_{session.options().start == Start::clock} {}

// A fix serves for half the time over which the drift was measured, so the error at most doubles.
void StartLine::keep_in_step() {
  const double now_s = session_.case_seconds();
  if (!by_clock_ || now_s < next_fix_s_) return;
  if (!first_fix_s_) {
    compare_clocks();
    first_fix_s_ = now_s - kFirstSpanS;
    for (const double until_us = local_us() + 1e6 * kFirstSpanS; local_us() < until_us;) continue;
  }
  compare_clocks();
  next_fix_s_ = now_s + std::min(kLongestWithoutFixS, (now_s - *first_fix_s_) / 2);
}

// Down a binomial tree: a rank learns the common time from its parent, and passes it on.
void StartLine::compare_clocks() {
  const int rank = session_.comm().rank();
  const int size = session_.comm().size();
  const int reach = rank == 0 ? static_cast<int>(std::bit_ceil<unsigned>(size)) : rank & -rank;
  if (rank != 0) model_.add(ask(rank - reach));
  for (int step = reach / 2; step > 0; step /= 2) {
    if (rank + step < size) answer(rank + step);
  }
  session_.comm().barrier();
}

// The parent read its clock at some time within the round trip.
ClockFix StartLine::ask(int parent) const {
  ClockFix best{.error_us = INFINITY};
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    std::array<double, 2> reply{};
    const double sent_us = local_us();
    OVERLAP_CHECK(MPI_Sendrecv(nullptr, 0, MPI_DOUBLE, parent, kClockTag, reply.data(), 2,
                               MPI_DOUBLE, parent, kClockTag, session_.comm(), MPI_STATUS_IGNORE));
    const double half_us = (local_us() - sent_us) / 2;
    const auto [common_us, its_error_us] = reply;
    const ClockFix fix{sent_us + half_us, common_us - sent_us - half_us, half_us + its_error_us};
    if (fix.error_us < best.error_us) best = fix;
  }
  return best;
}

void StartLine::answer(int child) const {
  const Comm& comm = session_.comm();
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    OVERLAP_CHECK(MPI_Recv(nullptr, 0, MPI_DOUBLE, child, kClockTag, comm, MPI_STATUS_IGNORE));
    const double now_us = local_us();
    const std::array reply{model_.common_us(now_us), model_.error_us(now_us)};
    OVERLAP_CHECK(MPI_Send(reply.data(), 2, MPI_DOUBLE, child, kClockTag, comm));
  }
}

bool StartLine::wait() {
  if (!by_clock_) {
    // Crowded ranks take turns however they leave a barrier, and one more can cost half a second.
    if (!session_.job().oversubscribed) session_.comm().barrier();
    return false;
  }
  const auto common_us = [this] { return model_.common_us(local_us()); };
  std::array largest{common_us(), own_delay_us_, model_.error_us(local_us())};
  session_.comm().max(largest);
  const auto [last_arrival_us, last_delay_us, error_us] = largest;
  own_delay_us_ = common_us() - last_arrival_us;
  error_us_ = std::max(error_us_.value_or(0), error_us);
  delays_us_[starts_++ % delays_us_.size()] = last_delay_us;
  const double usual_us =
      median({delays_us_.begin(), delays_us_.begin() + std::min(starts_, delays_us_.size())});
  const double start_us = last_arrival_us + kLeastLeadUs + kLeadFactor * std::max(0.0, usual_us);
  double now_us = common_us();
  while (now_us < start_us) now_us = common_us();
  return now_us > start_us + kLateUs;
}

}  // namespace overlap::micro
