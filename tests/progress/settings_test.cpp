#include "progress/base/settings.hpp"

#include <gtest/gtest.h>

#include <map>

namespace overlap::progress {
namespace {

using Variables = std::map<std::string, std::string>;

Settings settings_from(const Variables& variables, const progress_options* options = nullptr) {
  return read_settings(options, [&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? nullptr : found->second.c_str();
  });
}

TEST(Settings, AnEmptyVariableIsUnset) {
  const Settings settings = settings_from({{"PROGRESS_PLACEMENT", ""},
                                           {"PROGRESS_WAIT", ""},
                                           {"PROGRESS_INTERVAL_US", ""},
                                           {"PROGRESS_CPUS", ""},
                                           {"PROGRESS_LOCAL", ""}});
  EXPECT_EQ(settings.problem, "");
  EXPECT_EQ(settings.placement, Placement::automatic);
  EXPECT_EQ(settings.wait, Wait::automatic);
  EXPECT_EQ(settings.mode, Mode::on);
  EXPECT_FALSE(settings.interval);
  EXPECT_TRUE(settings.cpus.empty());
  EXPECT_FALSE(settings.local);
}

TEST(Settings, EachVariableIsRead) {
  const Settings settings = settings_from({{"PROGRESS_PLACEMENT", "offload"},
                                           {"PROGRESS_WAIT", "sleep"},
                                           {"PROGRESS_INTERVAL_US", "250"},
                                           {"PROGRESS_CPUS", "7,6,14-15"},
                                           {"PROGRESS_MODE", "observe"},
                                           {"PROGRESS_THREAD_LEVEL", "serialized"},
                                           {"PROGRESS_LOCAL", "1"},
                                           {"PROGRESS_REPORT", "waits.json"}});
  EXPECT_EQ(settings.problem, "");
  EXPECT_EQ(settings.placement, Placement::offload);
  EXPECT_EQ(settings.wait, Wait::sleep);
  EXPECT_EQ(settings.interval, std::chrono::microseconds{250});
  EXPECT_EQ(settings.cpus, (std::vector{7, 6, 14, 15}));
  EXPECT_EQ(settings.mode, Mode::observe);
  EXPECT_EQ(settings.thread_level, ThreadLevel::serialized);
  EXPECT_TRUE(settings.local);
  EXPECT_EQ(settings.report, "waits.json");
}

TEST(Settings, OptionsBeatThePlacementVariableWhichBeatsDisableUti) {
  Variables variables{{"DISABLE_UTI", ""}};
  EXPECT_EQ(settings_from(variables).placement, Placement::inherit);
  variables["PROGRESS_PLACEMENT"] = "offload";
  progress_options options = PROGRESS_OPTIONS_INIT;
  EXPECT_EQ(settings_from(variables, &options).placement, Placement::offload);
  options.placement = PROGRESS_PLACEMENT_AUTO;
  EXPECT_EQ(settings_from(variables, &options).placement, Placement::automatic);
}

TEST(Settings, ABadValueNamesTheVariableAndWhatItAcceptsEvenIfOverridden) {
  const progress_options options{sizeof options, PROGRESS_PLACEMENT_INHERIT, PROGRESS_WAIT_SPIN, 5};
  const std::vector<std::array<std::string, 3>> cases{
      {"PROGRESS_PLACEMENT", "elsewhere", "auto, inherit or offload"},
      {"PROGRESS_WAIT", "spin ", "auto, spin or sleep"},
      {"PROGRESS_WAKE", "event", "auto, events or timer"},
      {"PROGRESS_MODE", "1", "on, observe or off"},
      {"PROGRESS_THREAD_LEVEL", "single", "auto, multiple or serialized"},
      {"PROGRESS_LOCAL", "yes", "0 or 1"},
      {"PROGRESS_INTERVAL_US", "0", "microseconds"},
      {"PROGRESS_INTERVAL_US", "-5", "microseconds"},
      {"PROGRESS_INTERVAL_US", "1ms", "microseconds"},
      {"PROGRESS_INTERVAL_US", "99999999999999999999", "microseconds"},
      {"PROGRESS_CPUS", "3-1", "CPU numbers"},
      {"PROGRESS_CPUS", "one", "CPU numbers"}};
  for (const auto& [name, value, accepted] : cases) {
    const std::string problem = settings_from({{name, value}}, &options).problem;
    EXPECT_TRUE(problem.starts_with(name)) << name << ": " << problem;
    EXPECT_NE(problem.find(value), problem.npos) << problem;
    EXPECT_NE(problem.find(accepted), problem.npos) << problem;
  }
}

TEST(Settings, ABadOptionNamesItsField) {
  constexpr std::size_t kSize = sizeof(progress_options);
  const std::map<std::string, progress_options> cases{{"size", {0, 0, 0, 0}},
                                                      {"placement", {kSize, 4, 0, 0}},
                                                      {"wait", {kSize, 0, -1, 0}},
                                                      {"interval_us", {kSize, 0, 0, -1}}};
  for (const auto& [field, options] : cases) {
    EXPECT_TRUE(settings_from({}, &options).problem.starts_with("progress_options." + field))
        << field;
  }
}

TEST(Settings, OneBadValueDoesNotHideWhetherTheRankIsLocal) {
  EXPECT_TRUE(settings_from({{"PROGRESS_WAIT", "no"}, {"PROGRESS_LOCAL", "1"}}).local);
}

}  // namespace
}  // namespace overlap::progress
