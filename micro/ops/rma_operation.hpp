// What the one-sided operations share: who posts to whom, and the window.
#pragma once

#include "micro/ops/elements.hpp"
#include "micro/ops/epoch.hpp"
#include "micro/ops/operation.hpp"

namespace overlap::micro {

// How many slots of the case's size a window has.
enum class Slots { one, per_origin, per_operation };

struct RmaCase {
  Comm comm;
  std::size_t size_bytes;
  int ops_per_target;
  WindowKind window;
  Slots slots;
  // False: every rank posts to every other. True: the lower half posts to the upper half.
  bool one_way;
  Place place;
  std::size_t run_bytes;
  Ending ending;

  // The memory of one operation, with any gaps.
  [[nodiscard]] std::size_t extent() const { return run_bytes == 0 ? size_bytes : 2 * size_bytes; }
};

class RmaOperation : public Operation {
 public:
  explicit RmaOperation(const RmaCase& c)
      : rank_{c.comm.rank()},
        extent_{c.extent()},
        run_bytes_{c.run_bytes},
        repeats_{c.ops_per_target},
        datatypes_{run_bytes_},
        type_{datatypes_.of(c.size_bytes).type},
        count_{datatypes_.of(c.size_bytes).count},
        place_{c.place},
        origins_{peers(c, false)},
        targets_{peers(c, true)},
        window_{c.comm, c.window,
                padded(extent_) * (c.slots == Slots::one ? 1 : origins_.size()) *
                    (c.slots == Slots::per_operation ? repeats_ : 1),
                place_, needs_lock_all(c.ending)},
        epoch_{window_, c.ending, origins_, targets_} {}

  void post() final {
    epoch_.open();
    issue();
  }
  void complete() final {
    requests_.wait();
    epoch_.close();
  }

  [[nodiscard]] Side side() const final {
    if (origins_.empty() == targets_.empty()) return Side::all;
    return origins_.empty() ? Side::sender : Side::receiver;
  }

 protected:
  // Calls visit(peer, repeat, index) for each operation with `peers`; the index counts them all.
  template <class Visit>
  void for_each(const std::vector<int>& peers, Visit visit) const {
    std::size_t index = 0;
    for (const int peer : peers) {
      for (int repeat = 0; repeat < repeats_; ++repeat) visit(peer, repeat, index++);
    }
  }

  [[nodiscard]] Buffer buffer_per_operation() const {
    return Buffer{padded(extent_) * targets_.size() * repeats_, place_};
  }
  // This rank's place among `target`'s origins, which are in rank order.
  [[nodiscard]] std::size_t place_at(int target) const { return rank_ - (rank_ > target ? 1 : 0); }
  [[nodiscard]] Region slot(const Region& row, std::size_t index) const {
    return row.slot(index, extent_).in_runs(run_bytes_);
  }
  [[nodiscard]] Region exposed(std::size_t index) const { return slot(window_.local(), index); }

  const int rank_;
  const std::size_t extent_;
  const std::size_t run_bytes_;
  const int repeats_;
  Datatypes datatypes_;
  const MPI_Datatype type_;
  const int count_;
  const Place place_;
  const std::vector<int> origins_;  // The ranks that post to this one,
  const std::vector<int> targets_;  // and those that it posts to.
  Window window_;
  Requests requests_;  // Of the operations that give any.

 private:
  virtual void issue() = 0;

  static std::vector<int> peers(const RmaCase& c, bool as_origin) {
    const auto lower_half = [&](int rank) { return rank < c.comm.size() / 2; };
    std::vector<int> ranks;
    for (int peer = 0; peer < c.comm.size(); ++peer) {
      const int origin = as_origin ? c.comm.rank() : peer;
      const int target = as_origin ? peer : c.comm.rank();
      if (origin == target || (c.one_way && (!lower_half(origin) || lower_half(target)))) continue;
      ranks.push_back(peer);
    }
    return ranks;
  }

  Epoch epoch_;
};

}  // namespace overlap::micro
