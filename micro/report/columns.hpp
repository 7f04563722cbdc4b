// The columns of results.csv, once for both CSV and JSON.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "micro/measure/results.hpp"

namespace overlap::micro {

using Value = std::variant<std::monostate, std::string, long, double>;
using Record = std::vector<std::pair<std::string, Value>>;

// What identifies a cell: its case, compute percentage and mode; then its variant.
Record case_columns(const Results& results, const Job& job, const Label& label,
                    std::optional<int> compute_pct, Mode mode);
Record variant_columns(const Label& label);

Record row_columns(const Results& results, const Job& job, const Label& label, const Row& row);

}  // namespace overlap::micro
