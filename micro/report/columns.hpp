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

// What identifies a cell: its case, compute percentage and mode; its variant; and its kind and
// fixed time of compute, which stand after all figures so that no older column moves.
Record case_columns(const Results& results, const Job& job, const Label& label,
                    std::optional<Amount> amount, const Mode& mode);
Record variant_columns(const Label& label);
Record compute_columns(const Label& label, std::optional<Amount> amount);
Record later_variant_columns(const Label& label);

Record row_columns(const Results& results, const Job& job, const Label& label, const Row& row);

}  // namespace overlap::micro
