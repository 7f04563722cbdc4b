// The only file that includes CLI11, which is slow to compile.
#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "micro/cli/errors.hpp"
#include "micro/cli/flags.hpp"

namespace overlap::micro {

std::optional<std::string> parse_command_line(int argc, const char* const* argv,
                                              const std::string& program, const std::string& about,
                                              const Flags& flags) {
  CLI::App app{about, program};
  app.set_version_flag("--version", program + " " OVERLAP_VERSION);
  std::vector<const CLI::Option*> given;
  for (const Flag& flag : flags) {
    std::string help = flag.help;
    if (!flag.default_value.empty()) help += fmt::format(" [{}]", flag.default_value);
    CLI::Option* option =
        flag.value_name.empty()
            ? app.add_flag(flag.names)->description(help)->disable_flag_override()
            : app.add_option(flag.names)->description(help)->type_name(flag.value_name);
    given.push_back(option->take_last()->required(flag.required));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion&) {
    return app.version() + "\n";
  } catch (const CLI::ParseError& error) {
    throw UsageError{fmt::format("{} (see --help)", error.what())};
  }

  for (std::size_t i = 0; i < flags.size(); ++i) {
    const Flag& flag = flags[i];
    try {
      if (!flag.default_value.empty()) flag.set(flag.default_value);
      if (given[i]->count() > 0) flag.set(given[i]->results().back());
    } catch (const UsageError& error) {
      const std::string name = flag.names.substr(0, flag.names.find(','));
      throw UsageError{fmt::format("{}: {}", name, error.what())};
    }
  }
  return std::nullopt;
}

}  // namespace overlap::micro
