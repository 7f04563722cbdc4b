// Turns routes into an Operation: their buffers, their data, and one way to move them.
#pragma once

#include "micro/harness/plain.hpp"
#include "micro/harness/program.hpp"
#include "micro/ops/route.hpp"

namespace overlap::micro {

// MPI gets the buffers; or slices of them in host memory; or NCCL or RCCL gets them.
enum class Carrier { mpi, staged, vendor };

struct Leg {
  Route route;
  Form form = Form::nonblocking;  // For Carrier::mpi.
  Space space = Space::host;
  Carrier carrier = Carrier::mpi;
};

// A case that measures these legs, each of which starts when the one before is complete: as plain
// figures or, with none, as an overlap sweep.
Experiment traffic_case(Label label, const Options& options, std::vector<Leg> legs,
                        const std::optional<PlainFigures>& plain);

}  // namespace overlap::micro
