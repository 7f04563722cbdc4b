#include "progress/report/figures.hpp"

#include <algorithm>
#include <memory>

namespace overlap::progress {
namespace {

// A frame in an object that is not known, or has no room, ends the stack.
Stack as_offsets(const Stack& addresses, const Record& process, Starved& starved) {
  Stack frames{};
  for (std::size_t i = 0; i < frames.size() && addresses[i] != 0; ++i) {
    const auto* const object = std::ranges::find_if(process.objects, [&](const auto& each) {
      return each.begin <= addresses[i] && addresses[i] < each.end;
    });
    if (object == process.objects.end()) break;
    auto* const listed = std::ranges::find_if(starved.objects, [&](const auto& each) {
      return each.end == 0 || each.path == object->path;
    });
    if (listed == starved.objects.end()) break;
    *listed = *object;
    frames[i] =
        (listed - starved.objects.begin() + 1) * Starved::kObject + addresses[i] - object->base;
  }
  return frames;
}

}  // namespace

Starved worst_places(const Record& own, int own_rank, std::span<const Peer> node) {
  const auto places = std::make_unique<decltype(own.places)>();
  // Its rank may have been stopped, or have died, in the middle of a change.
  for (int tries = 0; tries < 8; ++tries) {
    const std::uint32_t version = own.version.load();
    *places = own.places;
    if (version % 2 == 0 && own.version.load() == version) break;
    *places = {};
  }
  // The waiting end alone does not show that work lay unserved, so it counts for less.
  std::ranges::sort(*places, std::greater{}, [](const Record::Place& place) {
    return place.time / (place.absent_until[0] != 0 ? 1 : 4);
  });
  Starved starved{};
  for (std::size_t i = 0; i < starved.places.size() && (*places)[i].time != Duration{}; ++i) {
    Record::Place& place = starved.places[i] = (*places)[i];
    const auto peer = std::ranges::find(node, place.absent_rank, &Peer::rank);
    const bool is_own = place.absent_rank == own_rank || peer == node.end();
    place.waiting_at = as_offsets(place.waiting_at, own, starved);
    place.absent_until = as_offsets(place.absent_until, is_own ? own : peer->bell->record, starved);
  }
  return starved;
}

}  // namespace overlap::progress
