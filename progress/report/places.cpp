#include "progress/report/places.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>

namespace overlap::progress {
namespace {

struct Found {
  const RankReport* rank;
  const Record::Place* place;

  [[nodiscard]] const Record::Object& object_of(std::uintptr_t frame) const {
    return rank->starved.objects.at(frame / Starved::kObject - 1);
  }
};

std::vector<Found> longest_first(const std::vector<RankReport>& ranks) {
  std::vector<Found> all;
  for (const RankReport& rank : ranks) {
    for (const Record::Place& place : rank.starved.places) {
      if (place.time > Duration{}) all.push_back({&rank, &place});
    }
  }
  std::ranges::stable_sort(all, std::greater{}, [](const Found& each) { return each.place->time; });
  return all;
}

std::span<const std::uintptr_t> frames_of(const Stack& stack) {
  return {stack.begin(), std::ranges::find(stack, 0)};
}

// The innermost frame in the program's own file, or else the innermost.
std::string shown(const Found& found, const Stack& stack) {
  const std::span frames = frames_of(stack);
  if (frames.empty()) return "an unknown place";
  const auto own =
      std::ranges::find_if(frames, [&](auto frame) { return found.object_of(frame).is_program; });
  const std::uintptr_t frame = own != frames.end() ? *own : frames.front();
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::filesystem::path{found.object_of(frame).path.data()}.filename().string() << "+0x"
       << std::hex << frame % Starved::kObject;
  return text.str();
}

}  // namespace

Json places_as_json(const std::vector<RankReport>& ranks, std::size_t most) {
  Json objects = Json::array();
  Json places = Json::array();
  for (const Found& found : longest_first(ranks)) {
    if (places.size() == most) break;
    const auto frames = [&](const Stack& stack) {
      Json listed = Json::array();
      for (const std::uintptr_t frame : frames_of(stack)) {
        const Record::Object& its = found.object_of(frame);
        const Json object{{"path", its.path.data()},
                          {"build_id", text_or_null(its.build_id.data())},
                          {"is_program", its.is_program}};
        const auto index = std::distance(objects.begin(), std::ranges::find(objects, object));
        objects[index] = object;
        listed.push_back({index, frame % Starved::kObject});
      }
      return listed;
    };
    const Record::Place& place = *found.place;
    places.push_back({{"seconds", seconds(place.time)},
                      {"rank", place.call[0] != '\0' ? Json(found.rank->rank) : Json()},
                      {"call", text_or_null(place.call.data())},
                      {"waiting_at", frames(place.waiting_at)},
                      {"absent_rank", place.absent_rank},
                      {"absent_until", frames(place.absent_until)},
                      {"first_s", seconds(place.first)},
                      {"last_s", seconds(place.last)}});
  }
  return {{"objects", objects}, {"places", places}};
}

void print_places(std::ostream& out, const std::vector<RankReport>& ranks, Duration least) {
  // One rank's waits at one place add up, wherever the other was. The longest shows where that is.
  struct Line {
    Found longest;
    Duration time;
  };
  const auto where = [](const Found& found) {
    return shown(
        found, found.place->call[0] != '\0' ? found.place->waiting_at : found.place->absent_until);
  };
  std::map<std::tuple<std::string, int, int>, Line> sums;
  for (const Found& found : longest_first(ranks)) {
    if (found.place->absent_until[0] == 0) continue;
    const std::tuple key{where(found), found.rank->rank, found.place->absent_rank};
    sums.try_emplace(key, Line{found, {}}).first->second.time += found.place->time;
  }
  std::vector<Line> lines;
  lines.reserve(sums.size());
  for (const auto& [key, line] : sums) lines.push_back(line);
  std::ranges::stable_sort(lines, std::greater{}, &Line::time);

  std::set<std::string> printed;
  for (const auto& [found, time] : lines) {
    if (printed.size() == 3 || time < least) break;
    if (!printed.insert(where(found)).second) continue;
    const Record::Place& place = *found.place;
    out << "  starved: ";
    if (place.call[0] == '\0') {
      out << "work from another node waited " << seconds(time) << " s";
    } else {
      out << "rank " << found.rank->rank << " waited " << seconds(time) << " s in "
          << place.call.data() << " at " << where(found);
    }
    out << ", while rank " << place.absent_rank << " was away until "
        << shown(found, place.absent_until) << '\n';
  }
  if (!printed.empty())
    out << "    for source lines: PROGRESS_REPORT=FILE, then overlap where FILE\n";
}

}  // namespace overlap::progress
