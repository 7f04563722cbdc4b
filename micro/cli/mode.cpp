#include "micro/cli/mode.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "micro/cli/errors.hpp"
#include "micro/cli/parse.hpp"

namespace overlap::micro {
namespace {

// It goes into CSV files, file names and LaTeX as it is.
bool is_plain_name(std::string_view name) {
  return !name.empty() && std::isalpha(name.front() & 0xff) != 0 &&
         std::ranges::all_of(name, [](char letter) {
           return std::isalnum(letter & 0xff) != 0 || letter == '_' || letter == '-';
         });
}

}  // namespace

std::vector<Mode> parse_modes(std::string_view text) {
  std::vector<Mode> known{Mode::none, Mode::test, Mode::progress, Mode::offloaded};
  std::set<Mode> chosen;
  for (const std::string_view item : split(text, ',')) {
    const std::string name{item.substr(0, item.find('='))};
    const auto same = std::ranges::find(known, name, &Mode::name);
    if (name == item) {
      if (same == known.end()) {
        throw UsageError{fmt::format(
            "'{}' is unknown; choose from none, test, progress, offloaded, or give a strategy's "
            "library as NAME=PATH",
            item)};
      }
      chosen.insert(*same);
      continue;
    }
    const std::string path{item.substr(name.size() + 1)};
    if (!is_plain_name(name) || path.empty()) {
      throw UsageError{
          fmt::format("'{}' is not NAME=PATH, with a name of letters, digits, _ and - that starts "
                      "with a letter",
                      item)};
    }
    if (same != known.end()) {
      throw UsageError{fmt::format("the name '{}' is taken; give that strategy another", name)};
    }
    known.push_back({known.size(), name, path});
    chosen.insert(known.back());
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace overlap::micro
