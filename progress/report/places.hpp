// Formats the places where work lay unserved.
#pragma once

#include <nlohmann/json.hpp>
#include <ostream>

#include "progress/report/report.hpp"

namespace overlap::progress {

using Json = nlohmann::ordered_json;

inline double seconds(Duration time) { return std::chrono::duration<double>{time}.count(); }
inline Json text_or_null(const char* text) { return *text == '\0' ? Json() : Json(text); }

// Longest first. docs/where.md has the layout.
Json places_as_json(const std::vector<RankReport>& ranks, std::size_t most);
// The worst three that last as long as that.
void print_places(std::ostream& out, const std::vector<RankReport>& ranks, Duration least);

}  // namespace overlap::progress
