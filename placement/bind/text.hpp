// Small pieces of parsing that flags, variables and system files share.
#pragma once

#include <charconv>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace overlap::placement {

// Empty unless the whole text is one number.
template <typename Number = int>
std::optional<Number> whole_number(std::string_view text, int base = 10) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  return error == std::errc{} && stop == end ? std::optional{value} : std::nullopt;
}

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == text.npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

// Trimmed pieces; none for empty text.
inline std::vector<std::string> split_at(char separator, std::string_view text) {
  std::vector<std::string> pieces;
  for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::string_view piece = text.substr(begin, text.find(separator, begin) - begin);
    pieces.emplace_back(trimmed(piece));
    begin += piece.size() + 1;
  }
  return pieces;
}

// As one word of a command that a message suggests.
inline std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char each : text) quoted += each == '\'' ? std::string{"'\\''"} : std::string{each};
  return quoted + "'";
}

// Empty if it cannot be read.
inline std::string file_text(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

// The rest of the first line that starts with the key.
inline std::string field_of(std::string_view text, std::string_view key) {
  for (const std::string& line : split_at('\n', text)) {
    if (line.starts_with(key)) return std::string{trimmed(line.substr(key.size()))};
  }
  return {};
}

}  // namespace overlap::placement
