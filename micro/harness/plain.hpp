// Latency and bandwidth, with no compute and so no thread.
#pragma once

#include "micro/harness/operation.hpp"
#include "micro/harness/session.hpp"

namespace overlap::micro {

// How an operation's time becomes its figures.
struct PlainFigures {
  // Steps run back to back, and a sample is their mean. Otherwise each starts from a barrier.
  bool in_batches = false;
  int legs = 1;          // 2 for a round trip, of which half counts.
  bool latency = true;   // Whether a leg's time is one.
  double leg_bytes = 0;  // 0: no bandwidth.
  std::optional<double> bus_factor{};
};

// Collective. Records the case, which has one row, in `session`.
void run_plain(Session& session, const Label& label, Operation& operation,
               const PlainFigures& figures);

}  // namespace overlap::micro
