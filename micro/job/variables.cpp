#include "micro/job/variables.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <regex>

#include "micro/job/build_facts.hpp"

namespace overlap::micro {

bool is_tuning_variable(const std::string& name) {
  static constexpr std::array kPrefixes{
      "PROGRESS_", "DISABLE_UTI", "MPIR_CVAR_", "MPICH_", "OMPI_MCA_", "UCX_",
      "FI_",       "I_MPI_",      "MV2_",       "MVP_",   "PSM2_",     "PSM3_",
      "OMP_",      "GOMP_",       "NCCL_",      "RCCL_",  "HSA_"};
  static constexpr std::array kLaunchers{"OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix",
                                         "OMPI_MCA_initial_wdir"};
  const auto starts = [&](const char* prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(kPrefixes, starts) && std::ranges::none_of(kLaunchers, starts) &&
         !name.ends_with("_uri");
}

std::optional<std::string> if_harmless(const std::string& name, const std::string& value) {
  static const nlohmann::json kKnown = nlohmann::json::parse(kHarmlessVariables);
  const auto matches = [](const std::string& text, const std::string& pattern) {
    return std::regex_match(text, std::regex{pattern, std::regex::icase});
  };
  if (std::max(name.size(), value.size()) > kKnown.at("longest_value").get<std::size_t>() ||
      matches(name, kKnown.at("secret_names"))) {
    return std::nullopt;
  }
  for (const nlohmann::json& rule : kKnown.at("rules")) {
    if (!matches(value, rule.at("values"))) continue;
    for (const nlohmann::json& names : rule.at("names")) {
      if (matches(name, names)) return value;
    }
  }
  return std::nullopt;
}

}  // namespace overlap::micro
