// Which environment variables a run records. Pure.
#pragma once

#include <optional>
#include <string>

namespace overlap::micro {

// Whether it can change a run's speed, and is not one that a launcher sets for its own use.
bool is_tuning_variable(const std::string& name);
// The value, if support/harmless_variables.json knows that it can be shared.
std::optional<std::string> if_harmless(const std::string& name, const std::string& value);

}  // namespace overlap::micro
