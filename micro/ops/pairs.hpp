// Rank i of the lower half pairs with rank i of the upper half. Of an odd number, the last is
// alone.
#pragma once

#include "micro/ops/traffic.hpp"

namespace overlap::micro {

inline bool in_upper_half(const Comm& comm) { return comm.rank() >= comm.size() / 2; }

inline std::vector<int> partner(const Comm& comm) {
  const int half = comm.size() / 2;
  if (comm.rank() >= 2 * half) return {};
  return {(comm.rank() + half) % (2 * half)};
}

inline Route one_way(const Comm& comm, bool sends, std::size_t bytes, std::size_t messages) {
  Route route = sends ? neighbour_route(partner(comm), {}, bytes, messages)
                      : neighbour_route({}, partner(comm), bytes, messages);
  route.side = sends ? Side::sender : Side::receiver;
  return route;
}

// Makes a one-way route's message a partitioned one.
inline void partition(Route& route, Label& label, int partitions) {
  route.partitions = partitions;
  for (const int rank : partner(Comm{})) route.partner = rank;
  label.variant["partitions"] = std::to_string(partitions);
}

}  // namespace overlap::micro
