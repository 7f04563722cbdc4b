// A column of a table: who moves the communication on while a rank computes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace overlap::micro {

struct Mode {
  static const Mode none, test, progress, offloaded;

  std::size_t column;  // Ours come first, then the loaded strategies as they were given.
  std::string name;
  std::string path{};  // Of a strategy's shared library.

  bool operator==(const Mode& other) const { return column == other.column; }
  auto operator<=>(const Mode& other) const { return column <=> other.column; }

  [[nodiscard]] bool is_strategy() const { return !path.empty(); }
  [[nodiscard]] bool has_our_thread() const { return *this == progress || *this == offloaded; }
};

inline const Mode Mode::none{0, "none"};
inline const Mode Mode::test{1, "test"};
inline const Mode Mode::progress{2, "progress"};
inline const Mode Mode::offloaded{3, "offloaded"};

// A list of our modes and of NAME=PATH, in the order of their columns. Throws UsageError.
std::vector<Mode> parse_modes(std::string_view text);

}  // namespace overlap::micro
