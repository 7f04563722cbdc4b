// What a rank would see of the policy: how long others wait for it, and how much of its time the
// thread takes. The clock is simulated, and so is the policy's poor knowledge: costs scatter, some
// events are lost, and some bursts are misjudged.
#include "progress/thread/policy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace overlap::progress {
namespace {

// It leaves MPI for `compute` in each step. Work arrives once, at that time after it has left, or
// else again and again, `gap` after the last was served.
struct Program {
  Duration compute = 1h;
  Duration arrival = kForever, gap = kForever;
  Demand::Bits demand = Demand::kAnswers;
  bool in_flight = true, has_events = true;
  bool is_work = true;  // Otherwise each event is a false alarm.
  std::size_t bytes = 8, answer = 0;
};

struct Outcome {
  int wakeups = 0;
  double lost_share = 0;
  std::vector<Duration> waits;  // Of the work that the thread served; sorted.
  Duration first_served = kForever;

  [[nodiscard]] Duration quantile(double share) const {
    return waits.at(static_cast<std::size_t>(share * static_cast<double>(waits.size() - 1)));
  }
};

class Simulation {
 public:
  // `cost` is what a usual wake-up takes from the rank.
  explicit Simulation(Duration cost = 30us, std::optional<Duration> interval = {})
      : cost_{cost}, policy_{interval, {}} {}

  Outcome run(const Program& program, Duration length) {
    Outcome outcome;
    const Time begin = now_;
    while (now_ < begin + length) step(program, std::min(program.compute, length), begin, outcome);
    outcome.lost_share /= static_cast<double>((now_ - begin).count());
    std::ranges::sort(outcome.waits);
    return outcome;
  }

 private:
  bool happens(double chance) { return std::bernoulli_distribution{chance}(random_); }
  static Time after(Time time, Duration wait) { return wait == kForever ? kNever : time + wait; }

  void step(const Program& program, Duration compute, Time begin, Outcome& outcome) {
    const Time left = now_;
    Time arrival = after(left, std::min(program.arrival, program.gap));
    if (sleep_.listen == Listen::after_next_call) sleep_.listen = Listen::now;
    if (sleep_.wake_on == WakeOn::call) sleep_.until = now_;
    for (;;) {
      const bool listens =
          program.has_events && program.demand != 0 && sleep_.listen == Listen::now;
      const bool heard = listens && arrival < sleep_.until && !happens(0.01);
      const Time next = std::max(now_, heard ? arrival : sleep_.until);
      if (next >= left + compute) break;
      now_ = next;
      const bool found = arrival <= now_;
      if (found && program.is_work) {
        outcome.waits.push_back(now_ - arrival);
        outcome.first_served = std::min(outcome.first_served, now_ - begin);
      }
      if (found) arrival = after(now_, program.gap);
      wake(program,
           {.source = heard ? Source::event : Source::timer, .listened = listens, .left = left},
           found && program.is_work, outcome);
    }
    now_ = std::max(now_, left + compute);
    if (!returned_) returned_ = now_;
  }

  void wake(const Program& program, Wakeup seen, bool is_work, Outcome& outcome) {
    const auto cost = std::chrono::duration_cast<Duration>(
        cost_ * std::lognormal_distribution{0.0, 0.5}(random_));
    seen.at = now_;
    seen.demand = program.demand;
    seen.in_flight = program.in_flight;
    seen.has_events = program.has_events;
    seen.called = returned_.has_value();
    seen.returned = std::exchange(returned_, {});
    seen.burst = {.length = 5us,
                  .worked = is_work != happens(0.02),
                  .sent = is_work ? program.answer : 0,
                  .received = is_work ? program.bytes : 0};
    seen.cost = cost;
    ++outcome.wakeups;
    outcome.lost_share += static_cast<double>(cost.count());
    now_ += cost;
    sleep_ = policy_.next(seen, now_);
  }

  Duration cost_;
  Policy policy_;
  std::mt19937 random_{1};
  Time now_{1h};
  Sleep sleep_{now_};
  std::optional<Time> returned_;
};

TEST(Policy, LoopsWithNothingToGainLoseAboutOnePercentOnAnyMachine) {
  for (const Duration cost : {8us, 30us, 80us}) {
    for (const Program& loop : {Program{.compute = 20us, .arrival = 5us},
                                {.compute = 400us, .arrival = 100us},
                                {.compute = 2ms, .arrival = 50us},
                                {.compute = 300us, .arrival = 50us, .has_events = false},
                                {.compute = 200us, .arrival = 60us, .demand = Demand::kMessages},
                                {.gap = 50us, .is_work = false}}) {
      EXPECT_LT(Simulation{cost}.run(loop, 2s).lost_share, 0.016)
          << cost.count() << " ns, " << loop.compute.count() << " ns";
    }
  }
}

TEST(Policy, AnnouncedWorkIsServedAtOnceHoweverMuchThereIs) {
  for (const Duration gap : {100us, 1000us, 10000us}) {
    const Outcome outcome = Simulation{}.run({.compute = 40ms, .gap = gap}, 4s);
    EXPECT_LT(outcome.quantile(0.9), 100us);
    EXPECT_LT(outcome.quantile(1), 40ms);
  }
}

TEST(Policy, ASeriesOfRequestsIsServedThoughTheFirstComesAsTheRankLeaves) {
  const Outcome outcome = Simulation{}.run({.compute = 2ms, .arrival = 50us, .gap = 500us}, 2s);
  EXPECT_GT(outcome.waits.size(), 3000U);  // Of 4,000.
}

TEST(Policy, AProgramThatBecomesStarvedIsServedWithin40Milliseconds) {
  Simulation simulation;
  simulation.run({.compute = 20us, .arrival = 5us}, 1s);
  const Outcome outcome = simulation.run({.gap = 1ms}, 500ms);
  EXPECT_LT(outcome.first_served, 40ms);
  EXPECT_LT(outcome.quantile(0.5), 100us);
}

TEST(Policy, TheTimerServesAnythingInFlightWithin40Milliseconds) {
  for (const Demand::Bits demand : {0U, Demand::kAnswers}) {
    Simulation simulation;
    const Outcome rare = simulation.run({.gap = 777ms, .demand = demand, .has_events = false}, 30s);
    EXPECT_LT(rare.quantile(1), 40ms);
    EXPECT_LT(rare.lost_share, 0.01);
  }
}

TEST(Policy, TheTimerSpeedsUpForAFabricWithoutEvents) {
  EXPECT_LT(Simulation{}.run({.compute = 40ms, .gap = 1ms, .has_events = false}, 2s).quantile(0.8),
            1100us);
}

TEST(Policy, WithNothingInFlightItWakesAboutEightTimesASecond) {
  EXPECT_LT(Simulation{}.run({.demand = 0, .in_flight = false}, 100s).wakeups, 100 * 20);
  Policy policy{{}, {}};
  const Sleep sleep = policy.next({}, Time{1h} + 1ms);
  EXPECT_EQ(policy.next({}, sleep.until).until - sleep.until, 4 * Policy::kSafetyTick);
  EXPECT_EQ(sleep.wake_on, WakeOn::call);
}

TEST(Policy, SmallMessagesThatTheProgramTakesItselfDoNotKeepTheTimerFast) {
  EXPECT_LT(Simulation{}.run({.compute = 2ms, .arrival = 5us, .demand = 0}, 1s).wakeups, 130);
}

TEST(Policy, AStreamWakesTheThreadFarLessOftenThanItsPacketsCome) {
  for (const Demand::Bits demand : {Demand::kReceives, Demand::kRounds}) {
    const Program packets{.compute = 16ms, .gap = 250us, .demand = demand, .bytes = 64 << 10};
    EXPECT_LT(Simulation{}.run(packets, 1600ms).wakeups, 100 * 12);  // For 64 packets each.
  }
}

// Data flows for `length` from the start of an absence, and the thread does as it plans. Returns
// how long the end then lies unseen, and the most that a burst has found.
std::pair<Duration, std::size_t> receive(Duration length, Duration time_per_kib) {
  Policy policy{{}, {}};
  const Time begin{1h};
  Time last = begin;
  std::size_t most = 0;
  for (Time now = begin + 64 * time_per_kib;;) {
    const std::size_t bytes = (now - std::exchange(last, now)) / time_per_kib << 10;
    if (now >= begin + length) return {now - begin - length, most};
    if (now > begin + 2ms) most = std::max(most, bytes);
    const Sleep sleep = policy.next({.source = Source::event,
                                     .at = now,
                                     .demand = Demand::kReceives,
                                     .burst = {.worked = true, .received = bytes}},
                                    now);
    now = sleep.listen == Listen::now ? now + 64 * time_per_kib : sleep.until;
  }
}

TEST(Policy, ASenderThatWaitsForTheEndOfAStreamWaitsAtMostHalfAsLongAgain) {
  for (const Duration length : {500us, 1000us, 3000us, 8000us, 50000us}) {
    EXPECT_LE(receive(length, 4us).first, std::max<Duration>(length / 2, 500us));
  }
}

TEST(Policy, AFastStreamDoesNotOverflowTheSocketsBuffer) {
  EXPECT_LT(receive(30ms, 800ns).second, Policy::kBufferBytes * 5 / 4);
}

Sleep after(Demand::Bits demand, std::size_t sent, std::size_t received) {
  const Burst burst{.worked = true, .sent = sent, .received = received};
  return Policy{{}, {}}.next({.at = Time{1h}, .demand = demand, .burst = burst}, Time{1h});
}

TEST(Policy, ASenderAndARankAtTheEndOfARoundHearTheAnswer) {
  EXPECT_EQ(after(Demand::kSends, 1 << 20, 40).listen, Listen::now);
  EXPECT_EQ(after(Demand::kRounds, 40, 1 << 20).listen, Listen::now);
}

TEST(Policy, AnExchangeSleepsForAsLongAsItsDataMayTake) {
  EXPECT_EQ(after(Demand::kMessages, 125'000, 40).until, Time{1h} + 1ms);
  EXPECT_EQ(after(Demand::kMessages, 8 << 20, 40).until, Time{1h} + 4ms);
}

TEST(Policy, EachStepsExchangeIsJudgedByItsOwnSize) {
  Policy policy{{}, {}};
  for (Time now{1h}; now < Time{1h} + 100ms; now += 10ms) {
    const Burst burst{.worked = true, .sent = 125'000};
    const Wakeup seen{
        .at = now, .demand = Demand::kMessages, .returned = now - 1ms, .burst = burst};
    EXPECT_EQ(policy.next(seen, now).until, now + 1ms);
  }
}

TEST(Policy, LargeRequestsToAWindowAreNotTakenForAStream) {
  const Program updates{.compute = 40ms, .gap = 300us, .bytes = 64 << 10, .answer = 8};
  EXPECT_LT(Simulation{}.run(updates, 2s).quantile(0.9), 100us);
}

TEST(Policy, AnIntervalIsObeyedWhateverItCosts) {
  EXPECT_GT(Simulation(30us, 100us).run({.compute = 20us, .arrival = 5us}, 100ms).wakeups, 600);
}

TEST(Policy, AStoppedThreadSleepsUntilAStart) {
  const Sleep sleep = Policy{100us, {}}.next({.stopped = true}, Time{1h});
  EXPECT_EQ(sleep.until, kNever);
  EXPECT_EQ(sleep.wake_on, WakeOn::start);
}

TEST(Policy, AfterALongBurstTheRankRunsForLongerStill) {
  const Sleep sleep = Policy{{}, {}}.next({.burst = {.length = 400us, .worked = true}}, Time{1h});
  EXPECT_GT(sleep.until, Time{1h} + 400us);
  EXPECT_NE(sleep.listen, Listen::now);
}

TEST(Policy, ABurstThatTheRankHasInterruptedIsNotSatOut) {
  const Sleep sleep = Policy{{}, {}}.next({.burst = {.length = 4ms, .worked = true}}, Time{1h});
  EXPECT_EQ(sleep.listen, Listen::now);
}

TEST(Policy, RanksTickTogetherWhenEverTheyBooted) {
  const auto time_of_day_of_tick = [](Duration boot) {
    const Time now{1000h - boot};
    return Policy{{}, boot}.next({.in_flight = true}, now).until.time_since_epoch() + boot;
  };
  EXPECT_EQ(time_of_day_of_tick(7min + 123us), time_of_day_of_tick(3h + 45ns));
}

// Polls take those times, and then as long as the last. Returns how many there were.
int polls_of(BurstPolicy& bursts, const std::vector<Duration>& times,
             std::optional<Duration> least = {}) {
  Time now{1h};
  std::size_t polls = 0;
  bursts.begin(now, least);
  while (bursts.again(now += times[std::min(polls, times.size() - 1)], false)) ++polls;
  return static_cast<int>(polls) + 1;
}

TEST(BurstPolicy, EndsAfterEightQuietPollsAndTakesALongPollForWork) {
  BurstPolicy bursts;
  EXPECT_EQ(polls_of(bursts, {2us, 100ns}), 8);
  EXPECT_FALSE(bursts.end().worked);
  EXPECT_EQ(polls_of(bursts, {100ns, 100ns, 50us, 100ns}), 11);
  EXPECT_TRUE(bursts.end().worked);
}

TEST(BurstPolicy, ALoanGoesOnThroughPollsThatAreOnlyALittleSlow) {
  BurstPolicy bursts;
  polls_of(bursts, {100ns});
  std::vector<Duration> queue(40, 400ns);
  queue.push_back(100ns);
  EXPECT_EQ(polls_of(bursts, queue), 8);
  EXPECT_EQ(polls_of(bursts, queue, 0us), 48);
  EXPECT_EQ(polls_of(bursts, {100ns}, 64us), 640);
}

TEST(BurstPolicy, GivesTheCoreBackInTheMiddleOfLongWork) {
  BurstPolicy bursts;
  polls_of(bursts, {100ns});
  EXPECT_EQ(polls_of(bursts, {100us}), 5);
  EXPECT_TRUE(bursts.end().unfinished);
}

}  // namespace
}  // namespace overlap::progress
