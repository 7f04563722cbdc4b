#include "placement/bind/flux.hpp"

#include <array>
#include <cstdio>

#include "placement/bind/text.hpp"

namespace overlap::placement {

std::optional<int> ask_flux_for_local_count() {
  std::FILE* answer = popen(R"(exec </dev/null 2>/dev/null
      node=$(flux job taskmap --nodeid="$FLUX_TASK_RANK" "$FLUX_JOB_ID") &&
        flux job taskmap --ntasks="$node" "$FLUX_JOB_ID")",
                            "r");
  if (answer == nullptr) return std::nullopt;
  std::array<char, 32> line{};
  const bool answered = std::fgets(line.data(), line.size(), answer) != nullptr;
  return pclose(answer) == 0 && answered ? whole_number(trimmed(line.data())) : std::nullopt;
}

}  // namespace overlap::placement
