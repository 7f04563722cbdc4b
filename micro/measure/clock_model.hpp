// From this rank's clock to the job's common one, which is rank 0's. Pure.
#pragma once

#include <optional>

namespace overlap::micro {

// One comparison of the two clocks.
struct ClockFix {
  double local_us = 0;
  double offset_us = 0;  // The common time less the local one,
  double error_us = 0;   // to within this much.
};

// A line through the first fix and the latest. With no fix, this clock is the common one.
class ClockModel {
 public:
  void add(const ClockFix& fix) {
    if (!first_) first_ = fix;
    last_ = fix;
    const double span_us = last_.local_us - first_->local_us;
    if (span_us <= 0) return;
    drift_ = (last_.offset_us - first_->offset_us) / span_us;
    drift_error_ = (last_.error_us + first_->error_us) / span_us;
  }

  [[nodiscard]] double common_us(double local_us) const {
    return local_us + last_.offset_us + drift_ * (local_us - last_.local_us);
  }
  // A bound, for as long as the drift is steady.
  [[nodiscard]] double error_us(double local_us) const {
    return last_.error_us + drift_error_ * (local_us - last_.local_us);
  }

 private:
  std::optional<ClockFix> first_;
  ClockFix last_;
  double drift_ = 0, drift_error_ = 0;
};

}  // namespace overlap::micro
