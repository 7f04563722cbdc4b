#include "micro/cli/parse.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <set>

#include "micro/cli/errors.hpp"

namespace overlap::micro {
namespace {

// Far beyond any memory, and small enough that a few multiplications cannot overflow a double.
constexpr std::size_t kLargestSize = 1ULL << 50;
constexpr long kMostPercent = 10'000;
constexpr std::size_t kMostAmounts = kMostPercent + 1;
constexpr double kLongestNs = 1e12;
constexpr std::array<std::pair<std::string_view, double>, 5> kTimeUnits{
    {{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"µs", 1e3}, {"ns", 1}}};

template <class T>
bool read_whole(std::string_view text, T& value) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && stop == text.data() + text.size();
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter & 0xff));
  return lower;
}

// A bare 0 is as good a time as a percentage.
long parse_amount(std::string_view text, bool fixed) {
  if (!fixed) return parse_integer(text, 0, kMostPercent);
  return text == "0" ? 0 : parse_time(text).count();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin <= text.size(); begin += parts.back().size() + 1) {
    parts.push_back(text.substr(begin, text.find(separator, begin) - begin));
  }
  return parts;
}

long parse_integer(std::string_view text, long least, long most) {
  long value = 0;
  if (read_whole(text, value) && value >= least && value <= most) return value;
  throw UsageError{fmt::format("'{}' is not a whole number from {} to {}", text, least, most)};
}

double parse_seconds(std::string_view text) {
  double value = 0;
  if (read_whole(text, value) && std::isfinite(value) && value > 0) return value;
  throw UsageError{fmt::format("'{}' is not a number of seconds above 0 and up to 1e308", text)};
}

std::size_t parse_size(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string unit = lower_case(text.substr(digits.size()));
  const std::size_t power = unit.empty() ? unit.npos : std::string_view{"kmg"}.find(unit.front());
  const bool scaled = power != unit.npos && (unit.size() == 1 || unit.substr(1) == "ib");
  if (digits.empty() || !(scaled || unit.empty() || unit == "b")) {
    throw UsageError{fmt::format("'{}' is not a size, such as 8, 64K or 2MiB", text)};
  }
  const std::size_t shift = scaled ? 10 * (power + 1) : 0;
  std::size_t value = 0;
  if (!read_whole(digits, value) || value > kLargestSize >> shift) {
    throw UsageError{
        fmt::format("{} is over the largest size, {}", text, format_size(kLargestSize))};
  }
  if (value == 0) throw UsageError{"a size must be at least 1 byte"};
  return value << shift;
}

std::vector<std::size_t> parse_sizes(std::string_view text, std::size_t default_min) {
  const auto parts = split(text, ':');
  if (parts.size() > 2) {
    throw UsageError{fmt::format("'{}' is not SIZE, MIN:MAX or :MAX", text)};
  }
  const std::size_t max = parse_size(parts.back());
  const std::size_t min = parts.front().empty() ? std::min(default_min, max) : parse_size(parts[0]);
  if (min > max) {
    throw UsageError{fmt::format("in '{}' the minimum is above the maximum; write MIN:MAX", text)};
  }
  std::vector<std::size_t> sizes;
  for (std::size_t size = min; size <= max; size *= 2) sizes.push_back(size);
  return sizes;
}

std::string format_size(std::size_t bytes) {
  std::size_t power = 0;
  for (; power < 3 && bytes != 0 && bytes % 1024 == 0; ++power) bytes /= 1024;
  return power == 0 ? fmt::format("{} B", bytes) : fmt::format("{} {}iB", bytes, "KMG"[power - 1]);
}

std::chrono::nanoseconds parse_time(std::string_view text) {
  double value = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  std::string unit = lower_case(text.substr(end - text.data()));
  if (unit.starts_with(' ')) unit.erase(0, 1);
  for (const auto& [name, ns] : kTimeUnits) {
    const bool in_range = value == 0 || (value * ns >= 1 && value * ns <= kLongestNs);
    if (name == unit && in_range) return std::chrono::nanoseconds{std::lround(value * ns)};
  }
  throw UsageError{fmt::format(
      "'{}' is not a time of 1ns to {}s; give a number and ns, us, ms or s, such as 500us", text,
      kLongestNs / 1e9)};
}

std::vector<Amount> parse_amounts(std::string_view text) try {
  const bool fixed = text.find_first_of("sS") != text.npos;  // Every unit ends in one.
  std::set<Amount> amounts;
  for (const std::string_view item : split(text, ',')) {
    std::vector<long> range;
    for (const std::string_view part : split(item, ':')) range.push_back(parse_amount(part, fixed));
    if (range.size() == 1) range = {range[0], range[0], 1};
    if (range.size() != 3 || range[0] > range[1] || range[2] == 0) {
      throw UsageError{fmt::format("'{}' is not a rising range with a step", item)};
    }
    for (long value = range[0]; value <= range[1]; value += range[2]) {
      amounts.insert({value, fixed});
      if (amounts.size() <= kMostAmounts) continue;
      throw UsageError{fmt::format("'{}' gives more than {} rows", text, kMostAmounts)};
    }
  }
  return {amounts.begin(), amounts.end()};
} catch (const UsageError& error) {
  throw UsageError{fmt::format(
      "{}. It takes percentages (50,100) or times in ns, us, ms or s (500us,2ms), not both, as a "
      "list or as FIRST:LAST:STEP",
      error.what())};
}

std::string format_amount(Amount amount) {
  if (!amount.fixed) return fmt::format("{}%", amount.value);
  const auto ns = static_cast<double>(amount.value);
  const auto* unit = std::ranges::find_if(
      kTimeUnits, [&](const auto& each) { return each.second <= std::max(ns, 1.0); });
  return ns == 0 ? "0 us" : fmt::format("{} {}", ns / unit->second, unit->first);
}

std::size_t parse_choice(std::string_view text, const std::vector<std::string>& words) {
  const auto found = std::ranges::find(words, text);
  if (found != words.end()) return found - words.begin();
  throw UsageError{fmt::format("'{}' is unknown; choose from {}", text, fmt::join(words, ", "))};
}

std::vector<std::size_t> parse_choices(std::string_view text,
                                       const std::vector<std::string>& words) {
  std::vector<std::size_t> chosen;
  for (const std::string_view item : split(text, ',')) {
    const std::size_t index = parse_choice(item, words);
    if (std::ranges::find(chosen, index) == chosen.end()) chosen.push_back(index);
  }
  return chosen;
}

}  // namespace overlap::micro
