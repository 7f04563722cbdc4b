// The policy, against simulated programs on a simulated clock.
#include "progress/thread/policy.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace overlap::progress {
namespace {

using Time = Clock::time_point;

// Work arrives at even gaps, and announces itself or not.
struct Program {
  Demand::Bits demand = Demand::kRemote;
  Duration gap = kForever;
  Source announced_by = Source::timer;
  Duration returns_after = kForever;  // From a wake-up to the program's next MPI call.
  bool is_work = true;                // Otherwise each announcement is a false alarm.
  bool in_step = false;               // The work comes just after the program has left MPI.
};

struct Outcome {
  int wakeups = 0, bursts = 0, served = 0;
  Duration first_served = kForever, all_delays{};

  [[nodiscard]] Duration mean_delay() const { return all_delays / served; }
};

class Simulation {
 public:
  // `cost` is what a wake-up takes from the rank.
  explicit Simulation(Duration cost = 24us, std::optional<Duration> interval = {})
      : cost_{cost}, policy_{interval, {}} {}

  Outcome run(const Program& program, Duration length) {
    Outcome outcome;
    const Time begin = now_;
    Time arrival = program.gap == kForever ? kNever : now_ + program.gap;
    if ((sleep_.wake_on & program.demand) != 0) sleep_.until = now_;
    for (;;) {
      const bool hears = program.announced_by == Source::doorbell ? sleep_.doorbell
                         : program.announced_by == Source::event  ? sleep_.listen == Listen::now
                                                                  : false;
      const bool announced = hears && arrival < sleep_.until;
      const Time next = std::max(now_, announced ? arrival : sleep_.until);
      if (next > begin + length) break;
      now_ = next;
      const bool arrived = arrival <= now_;
      if (wake(program, announced, arrived, outcome) && arrived) {
        ++outcome.served;
        outcome.all_delays += next - arrival;
        outcome.first_served = std::min(outcome.first_served, next - begin);
        arrival = now_ + program.gap;
      }
    }
    now_ = begin + length;
    return outcome;
  }

  [[nodiscard]] double share(const Outcome& outcome, Duration length) const {
    return std::chrono::duration<double>{outcome.wakeups * cost_} / length;
  }
  [[nodiscard]] Duration measured_cost() const { return policy_.cost(); }
  [[nodiscard]] bool stays_away() const { return policy_.stays_away(); }

 private:
  // Returns whether it polled.
  bool wake(const Program& program, bool announced, bool arrived, Outcome& outcome) {
    const bool returned = now_ - last_wakeup_ > program.returns_after;
    Wakeup seen{.source = announced ? program.announced_by : Source::timer,
                .at = now_,
                .demand = program.demand,
                .lately = program.demand,
                .awaited = arrived && program.announced_by == Source::doorbell,
                .called = returned,
                .polled = returned};
    if (returned && last_worked_) seen.returned = last_wakeup_ + program.returns_after;
    if (program.in_step) seen.left = now_;
    const bool polls = policy_.should_poll(seen);
    last_worked_ = polls && arrived && program.is_work;
    if (polls) seen.burst = Burst{.length = cost_ / 2, .worked = last_worked_};
    if (!last_worked_) seen.cpu_time = cost_ / 2;
    last_wakeup_ = now_;
    now_ += cost_;
    sleep_ = policy_.next(seen, now_);
    ++outcome.wakeups;
    outcome.bursts += polls ? 1 : 0;
    return polls;
  }

  Duration cost_;
  Policy policy_;
  Time now_{1h}, last_wakeup_{};
  bool last_worked_ = false;
  Sleep sleep_{now_};
};

constexpr Program kFalseAlarms{.gap = 50us, .announced_by = Source::event, .is_work = false};
constexpr Program kStarvedAcrossHosts{.gap = 1ms, .announced_by = Source::event};

TEST(Policy, NeedlessWakeupsTakeUnderOnePercentOnAnyMachine) {
  const Program tight_loop{.gap = 100us, .announced_by = Source::event, .returns_after = 30us};
  const Program false_rings{
      .demand = Demand::kWindow, .gap = 20us, .announced_by = Source::doorbell, .is_work = false};
  const Program in_step{
      .gap = 2ms, .announced_by = Source::event, .returns_after = 1900us, .in_step = true};
  for (const Duration cost : {4us, 24us, 80us}) {
    for (const Program& program : {kFalseAlarms, tight_loop, false_rings, in_step, Program{}}) {
      Simulation simulation{cost};
      simulation.run({}, 2s);
      EXPECT_LT(simulation.share(simulation.run(program, 10s), 10s), 0.01) << cost.count();
    }
  }
}

TEST(Policy, ASlowMachinesTightLoopKeepsToTheBudgetToo) {
  const Program get_and_flush{.gap = 1ms, .announced_by = Source::event, .returns_after = 550us};
  Simulation simulation{600us};
  simulation.run({}, 20s);
  EXPECT_LT(simulation.share(simulation.run(get_and_flush, 100s), 100s), 0.01);
}

TEST(Policy, MeasuresWhatAWakeupCosts) {
  for (const Duration cost : {4us, 80us}) {
    Simulation simulation{cost};
    simulation.run({}, 1s);
    EXPECT_GT(simulation.measured_cost(), cost * 9 / 10);
    EXPECT_LT(simulation.measured_cost(), cost * 11 / 10);
  }
}

TEST(Policy, AnnouncedWorkIsServedAtOnceHoweverMuchThereIs) {
  const Program rung{.demand = Demand::kWindow, .gap = 100us, .announced_by = Source::doorbell};
  for (const Program& program : {kStarvedAcrossHosts, rung}) {
    Simulation simulation;
    simulation.run(program, 100ms);
    const Outcome outcome = simulation.run(program, 1s);
    EXPECT_GT(outcome.served, 900);
    EXPECT_LT(outcome.mean_delay(), 1us);
  }
}

TEST(Policy, TellsARankThatStaysAwayFromOneThatIsLate) {
  Program rung{.demand = Demand::kWindow, .gap = 1ms, .announced_by = Source::doorbell};
  Simulation simulation;
  for (const Duration absence : {500us, 50us, 500us}) {
    rung.returns_after = absence;
    simulation.run(rung, 100ms);
    EXPECT_EQ(simulation.stays_away(), absence == 500us);
  }
}

TEST(Policy, AProgramThatBecomesStarvedIsServedWithin50Milliseconds) {
  Simulation simulation;
  simulation.run(kFalseAlarms, 10s);
  EXPECT_LT(simulation.run(kStarvedAcrossHosts, 50ms).first_served, 50ms);
  EXPECT_LT(simulation.run(kStarvedAcrossHosts, 1s).mean_delay(), 1us);
}

TEST(Policy, TheTimerServesWhatNothingAnnouncesEvenAfterEvents) {
  Simulation simulation;
  simulation.run(kStarvedAcrossHosts, 1s);
  simulation.run({.gap = 1ms}, 50ms);
  const Outcome outcome = simulation.run({.gap = 1ms}, 1s);
  EXPECT_LT(outcome.mean_delay(), 700us);
  EXPECT_LT(simulation.share(outcome, 1s), 0.05);
}

TEST(Policy, WithNothingInFlightItWakesUnderEightTimesASecond) {
  Simulation simulation;
  simulation.run({}, 1s);
  EXPECT_LT(simulation.run({.demand = 0}, 10s).wakeups, 80);
}

TEST(Policy, InsideANodeATickLeavesMpiAloneWhileTheProgramComesBy) {
  Simulation simulation;
  const Outcome busy = simulation.run({.demand = Demand::kRequests, .returns_after = 2ms}, 1s);
  EXPECT_GT(busy.wakeups, 10);
  EXPECT_EQ(busy.bursts, 0);
  EXPECT_GT(simulation.run({.demand = Demand::kRequests}, 1s).bursts, 10);
}

TEST(Policy, AnIntervalIsObeyedWhateverItCosts) {
  Simulation simulation{24us, 100us};
  EXPECT_GT(simulation.run({}, 1s).bursts, 8000);
}

TEST(Policy, AStoppedThreadSleepsUntilAStart) {
  const Sleep sleep = Policy{100us, {}}.next({.demand = Demand::kRemote, .held = true}, Time{1h});
  EXPECT_EQ(sleep.until, kNever);
  EXPECT_EQ(sleep.wake_on, Demand::kStart);
  EXPECT_FALSE(sleep.doorbell);
}

TEST(Policy, WorkFromAfarDoesNotWaitForATickToShowTheDescriptors) {
  Wakeup seen{.demand = Demand::kRemote, .lately = Demand::kRemote, .knows_descriptors = false};
  Policy policy{{}, {}};
  EXPECT_EQ(policy.next(seen, Time{1h}).wake_on, Demand::kRemote);
  seen.knows_descriptors = true;
  EXPECT_EQ(policy.next(seen, Time{1h}).wake_on, 0U);
}

TEST(Policy, AnEventBetweenTwoPostsWaitsForTheSecond) {
  constexpr Demand::Bits kPosted = Demand::kRequests | Demand::kRemote;
  Wakeup seen{.source = Source::event, .at = Time{1h}, .demand = kPosted, .lately = kPosted};
  Policy policy{{}, {}};
  seen.left = seen.at - 100us;
  EXPECT_TRUE(policy.should_poll(seen));
  seen.left = seen.at - 5us;
  EXPECT_FALSE(policy.should_poll(seen));
  EXPECT_LT(policy.next(seen, seen.at).until, seen.at + 100us);
}

TEST(Policy, AStreamIsPausedForLongOnlyIfNobodyCanNeedAnAnswer) {
  const auto first_pause = [](Demand::Bits demand) {
    demand |= Demand::kRequests | Demand::kRemote;
    Policy policy{{}, {}};
    for (Time now{1h}; now < Time{1h} + 1ms; now += 100us) {
      const Burst packet{.length = 20us, .worked = true};
      const Sleep sleep = policy.next(
          {.source = Source::event, .at = now, .demand = demand, .lately = demand, .burst = packet},
          now);
      if (sleep.listen == Listen::after_next_call) return sleep.until - now;
    }
    return Duration{};
  };
  EXPECT_EQ(first_pause(0), 1ms);
  EXPECT_EQ(first_pause(Demand::kRounds), 240us);
  EXPECT_EQ(first_pause(Demand::kWindow), 240us);
}

TEST(Policy, WorkThatAStartHappensToFindNeitherShutsTheDoorbellNorSpeedsUpTheTimer) {
  Policy policy{{}, {}};
  for (Time now{1h}; now < Time{1h} + 1s; now += Policy::kSafetyTick / 8) {
    const Sleep started = policy.next({.source = Source::doorbell,
                                       .at = now,
                                       .demand = Demand::kRequests,
                                       .lately = Demand::kRequests | Demand::kStart,
                                       .left = now,
                                       .burst = Burst{.length = 5us, .worked = true}},
                                      now);
    ASSERT_TRUE(started.doorbell);
    ASSERT_EQ(started.until.time_since_epoch() % Policy::kSafetyTick, Duration{});
    policy.next({.at = now + 1ms, .held = true, .returned = now + 1ms}, now + 1ms);
  }
}

TEST(Policy, RanksTickTogetherWhenEverTheyBooted) {
  const auto next_tick = [](Duration phase) {
    return Policy{{}, phase}.next({}, Time{1h} - phase).until + phase;
  };
  EXPECT_EQ(next_tick(0ms), next_tick(77ms));
}

// Polls that take the given times, and then 100 ns each, until the burst ends.
int polls_of(BurstPolicy& policy, std::vector<Duration> times, Duration linger = {}) {
  Time now{1h};
  policy.begin(now, linger);
  times.resize(100'000, 100ns);
  int polls = 0;
  while (policy.again(now += times[polls++], false)) continue;
  return polls;
}

TEST(BurstPolicy, EndsAfterEightQuietPollsAndTakesALongPollForWork) {
  BurstPolicy policy;
  EXPECT_EQ(polls_of(policy, {}), 8);
  EXPECT_FALSE(policy.end().worked);
  EXPECT_EQ(polls_of(policy, {100ns, 100ns, 60us}), 11);
  EXPECT_TRUE(policy.end().worked);
}

TEST(BurstPolicy, LingersForABlockedRank) {
  BurstPolicy policy;
  EXPECT_EQ(polls_of(policy, {}, 10us), 100);
}

TEST(BurstPolicy, TheLingerBeginsWhenTheRingersSystemCallIsOver) {
  BurstPolicy policy;
  const Time begin{1h};
  policy.begin(begin, 4us);
  policy.linger_from(begin + 20us);
  Time now = begin;
  while (policy.again(now += 100ns, false)) continue;
  EXPECT_EQ(now - begin, 24us);
}

TEST(BurstPolicy, GivesTheCoreBackInTheMiddleOfLongWork) {
  BurstPolicy policy;
  EXPECT_EQ(polls_of(policy, std::vector<Duration>(100, 50us)), 10);
  EXPECT_TRUE(policy.end().unfinished);
}

}  // namespace
}  // namespace overlap::progress
