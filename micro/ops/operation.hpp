#pragma once

#include "micro/cli/options.hpp"
#include "micro/job/mpi.hpp"
#include "micro/ops/buffer.hpp"

namespace overlap::micro {

// One communication step. It knows nothing of timing, modes or output. Every rank constructs and
// destroys it at the same point, so both may be collective.
class Operation {
 public:
  Operation() = default;
  virtual ~Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  // Not timed. All ranks have prepared before any posts.
  virtual void prepare(Round round) = 0;
  virtual void post() = 0;
  // A message that is made in parts: after the post, each is marked when its share of the compute
  // is done.
  [[nodiscard]] virtual int parts() const { return 0; }
  virtual void mark_ready(int /*part*/) {}
  // For an operation that MPI cannot finish alone: does what needs no waiting. In a run with a
  // device, the progress thread calls it at any time between its start and its stop.
  virtual void advance() {}
  // For the mode `test`: one call that does not wait, as a tuned program would make.
  enum class Tested { pending, done, no_requests };
  virtual Tested test() { return Tested::no_requests; }
  virtual void complete() = 0;
  // Not timed, and collective. For an operation that completes before its data has arrived: returns
  // when that of all ranks has.
  virtual void deliver(const Comm& /*comm*/) {}
  // Before verify, if every rank has posted and completed more than once since prepare.
  virtual void repeated(long /*steps*/) {}
  // Not timed. All ranks have completed before any verifies. Throws WrongData.
  virtual void verify(Round round) const = 0;

  // This rank's part, for --compute-on; `all` if it both sends and receives.
  [[nodiscard]] virtual Side side() const { return Side::all; }
  // The size of the OpenMP team on which it works itself.
  [[nodiscard]] virtual int threads() const { return 1; }

  // These two are for a step with no compute between its parts.
  void post_whole() {
    post();
    for (int part = 0, count = parts(); part < count; ++part) mark_ready(part);
  }
  void step() {
    post_whole();
    complete();
  }
};

}  // namespace overlap::micro
