#include "progress/base/settings.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string_view>

#include "placement/cpu_set.hpp"

namespace overlap::progress {
namespace {

// Beyond ten seconds a value is more likely a mistake in units than a wish.
constexpr std::int64_t kMaxIntervalUs = 10'000'000;
constexpr const char* kIntervalRange = "a whole number of microseconds from 1 to 10000000";

class SettingsReader {
 public:
  explicit SettingsReader(const support::Environment& environment) : environment_{environment} {}

  void read_variables() {
    if (environment_("DISABLE_UTI") != nullptr) settings.placement = Placement::inherit;
    choose("PROGRESS_PLACEMENT", {"auto", "inherit", "offload"}, Placement::automatic,
           settings.placement);
    choose("PROGRESS_WAIT", {"auto", "spin", "sleep"}, Wait::automatic, settings.wait);
    choose("PROGRESS_WAKE", {"auto", "events", "timer"}, Wake::automatic, settings.wake);
    choose("PROGRESS_MODE", {"on", "observe", "off"}, Mode::on, settings.mode);
    choose("PROGRESS_THREAD_LEVEL", {"auto", "multiple", "serialized"}, ThreadLevel::automatic,
           settings.thread_level);
    choose("PROGRESS_LOCAL", {"0", "1"}, false, settings.local);
    choose("PROGRESS_LEND", {"0", "1"}, false, settings.lend);
    read_interval();
    read_cpus();
    if (settings.mode == Mode::off) return;
    read_report();
    settings.log = value("PROGRESS_LOG");
  }

  void read_options(const progress_options& options) {
    if (options.size < sizeof options) {
      return reject("progress_options.size", std::to_string(options.size),
                    "the size that PROGRESS_OPTIONS_INIT sets");
    }
    override_with("placement", options.placement, PROGRESS_PLACEMENT_OFFLOAD,
                  "a PROGRESS_PLACEMENT_ constant", settings.placement);
    override_with("wait", options.wait, PROGRESS_WAIT_SLEEP, "a PROGRESS_WAIT_ constant",
                  settings.wait);
    auto interval = std::chrono::microseconds::zero();
    override_with("interval_us", options.interval_us, kMaxIntervalUs, kIntervalRange, interval);
    if (interval.count() != 0) settings.interval = interval;
  }

  Settings settings;

 private:
  [[nodiscard]] std::string_view value(const char* name) const {
    const char* text = environment_(name);
    return text != nullptr ? text : "";
  }

  void reject(const std::string& name, std::string_view text, const std::string& accepted) {
    if (!settings.problem.empty()) return;
    settings.problem = name + " is '" + std::string{text} + "', but it accepts " + accepted;
  }

  // `words` name the values of T in order, beginning with `first`.
  template <class T>
  void choose(const char* name, const std::vector<std::string_view>& words, T first, T& result) {
    const std::string_view text = value(name);
    if (text.empty()) return;
    const auto found = std::ranges::find(words, text);
    if (found != words.end()) {
      result = static_cast<T>(static_cast<int>(first) + (found - words.begin()));
      return;
    }
    std::string accepted{words.front()};
    for (std::size_t i = 1; i < words.size(); ++i) {
      accepted.append(i + 1 < words.size() ? ", " : " or ").append(words[i]);
    }
    reject(name, text, accepted);
  }

  template <class T>
  void override_with(const char* field, std::int64_t given, std::int64_t most, const char* accepted,
                     T& result) {
    if (given < 0 || given > most) {
      reject(std::string{"progress_options."} + field, std::to_string(given), accepted);
    } else if (given != 0) {
      result = static_cast<T>(given);
    }
  }

  void read_interval() {
    const std::string_view text = value("PROGRESS_INTERVAL_US");
    if (text.empty()) return;
    std::int64_t us = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), us);
    if (error != std::errc{} || stop != text.data() + text.size() || us < 1 ||
        us > kMaxIntervalUs) {
      return reject("PROGRESS_INTERVAL_US", text, kIntervalRange);
    }
    settings.interval = std::chrono::microseconds{us};
  }

  void read_report() {
    const std::string text{value("PROGRESS_REPORT")};
    const auto is = [&](const char* word) { return strcasecmp(text.c_str(), word) == 0; };
    if (is("0") || is("false") || is("no") || is("off")) return;
    settings.report = is("true") || is("yes") || is("on") ? "1" : text;
  }

  void read_cpus() {
    const std::string_view text = value("PROGRESS_CPUS");
    if (text.empty()) return;
    try {
      settings.cpus = placement::parse_cpu_sequence(text);
    } catch (const std::invalid_argument&) {
      reject("PROGRESS_CPUS", text, "a list of OS CPU numbers, such as 6,7,14-15");
    }
  }

  const support::Environment& environment_;
};

}  // namespace

Settings read_settings(const progress_options* options, const support::Environment& environment) {
  SettingsReader reader{environment};
  reader.read_variables();
  if (options != nullptr) reader.read_options(*options);
  return reader.settings;
}

}  // namespace overlap::progress
