#include "micro/measure/link_check.hpp"

#include <algorithm>

namespace overlap::micro {
namespace {

// Even the headers of so many messages outweigh the barriers round them.
constexpr long kMostProbeSteps = 1024;
// For a late acknowledgement, or a launcher's message.
constexpr double kStrayBytes = 1024;

// The most that any host receives while all ranks make so many steps between two barriers.
double bytes_crossing(const Job& job, const Comm& comm, Operation& operation, long steps) {
  const double before = received_bytes(job.link_interface).value_or(0);
  comm.barrier();
  for (long i = 0; i < steps; ++i) operation.step();
  operation.deliver(comm);
  comm.barrier();
  return comm.max(received_bytes(job.link_interface).value_or(0) - before);
}

}  // namespace

// The barriers cross the link in any case, so the steps double until their data stands out.
bool bypasses_link(const Job& job, const Comm& comm, const Case& planned, Operation& operation) {
  if (!job.link_rate || comm.size() == 1) return false;
  operation.prepare(0);
  bytes_crossing(job, comm, operation, 1);  // Connections are made at their first use.
  const double noise_bytes = 3 * bytes_crossing(job, comm, operation, 0) + kStrayBytes;
  const double step_bytes =
      planned.moves_its_size ? std::max(1.0, static_cast<double>(planned.label.size_bytes)) : 1;
  for (long steps = 1;; steps *= 2) {
    const double data_bytes = static_cast<double>(steps) * step_bytes;
    if (bytes_crossing(job, comm, operation, steps) >= noise_bytes + data_bytes / 2) return false;
    if (data_bytes >= 2 * noise_bytes || steps == kMostProbeSteps) return true;
  }
}

}  // namespace overlap::micro
