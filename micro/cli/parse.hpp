// The values of flags. Each function throws UsageError, saying what it accepts.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace overlap::micro {

std::vector<std::string_view> split(std::string_view text, char separator);

long parse_integer(std::string_view text, long least, long most);
double parse_seconds(std::string_view text);

// "64", "2M" or "4kib".
std::size_t parse_size(std::string_view text);
// "SIZE", "MIN:MAX" or ":MAX", doubling from MIN, which is `default_min` if left out.
std::vector<std::size_t> parse_sizes(std::string_view text, std::size_t default_min);
// "8 B", "2 MiB": exact, so an odd size stays in bytes.
std::string format_size(std::size_t bytes);

// "500us" or "1.5ms".
std::chrono::nanoseconds parse_time(std::string_view text);

// How much a sweep's row computes.
struct Amount {
  long value = 0;  // A percentage of the communication time or, if `fixed`, nanoseconds.
  bool fixed = false;

  bool operator==(const Amount&) const = default;
  // A sweep never mixes the two kinds.
  bool operator<(const Amount& other) const { return value < other.value; }
};
// Percentages or times, as a list whose items may be FIRST:LAST:STEP; ascending, without repeats.
std::vector<Amount> parse_amounts(std::string_view text);
// "100%" or "1.5 ms".
std::string format_amount(Amount amount);

// The index of `text` in `words`.
std::size_t parse_choice(std::string_view text, const std::vector<std::string>& words);
// The same for a comma-separated list, in its order and without repeats.
std::vector<std::size_t> parse_choices(std::string_view text,
                                       const std::vector<std::string>& words);

}  // namespace overlap::micro
