#include "micro/cli/parse.hpp"

#include <fmt/format.h>

#include <algorithm>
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

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin <= text.size(); begin += parts.back().size() + 1) {
    parts.push_back(text.substr(begin, text.find(separator, begin) - begin));
  }
  return parts;
}

template <class T>
bool read_whole(std::string_view text, T& value) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && stop == text.data() + text.size();
}

}  // namespace

long parse_integer(std::string_view text, long least, long most) {
  long value = 0;
  if (read_whole(text, value) && value >= least && value <= most) return value;
  throw UsageError{fmt::format("'{}' is not a whole number from {} to {}", text, least, most)};
}

double parse_seconds(std::string_view text) {
  double value = 0;
  if (read_whole(text, value) && std::isfinite(value) && value > 0) return value;
  throw UsageError{fmt::format("'{}' is not a number of seconds above 0", text)};
}

std::size_t parse_size(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  std::string unit{text.substr(digits.size())};
  for (char& letter : unit) letter = static_cast<char>(std::tolower(letter & 0xff));
  const std::size_t power = unit.empty() ? unit.npos : std::string_view{"kmg"}.find(unit.front());
  const bool scaled = power != unit.npos && (unit.size() == 1 || unit.substr(1) == "ib");
  if (digits.empty() || !(scaled || unit.empty() || unit == "b")) {
    throw UsageError{fmt::format("'{}' is not a size, such as 8, 64K or 2MiB", text)};
  }
  const std::size_t shift = scaled ? 10 * (power + 1) : 0;
  std::size_t value = 0;
  if (!read_whole(digits, value) || value > kLargestSize >> shift) {
    throw UsageError{fmt::format("{} cannot fit in any machine's memory", text)};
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

std::vector<int> parse_percentages(std::string_view text) {
  const auto percent = [](std::string_view part, long least) {
    return static_cast<int>(parse_integer(part, least, kMostPercent));
  };
  std::set<int> values;
  for (const std::string_view item : split(text, ',')) {
    const auto range = split(item, ':');
    if (range.size() != 1 && range.size() != 3) {
      throw UsageError{fmt::format("'{}' is neither a percentage nor FIRST:LAST:STEP", item)};
    }
    const int first = percent(range[0], 0);
    const int last = range.size() == 1 ? first : percent(range[1], first);
    const int step = range.size() == 1 ? 1 : percent(range[2], 1);
    for (int value = first; value <= last; value += step) values.insert(value);
  }
  return {values.begin(), values.end()};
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
