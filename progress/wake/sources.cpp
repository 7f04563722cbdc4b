#include <array>

#include "progress/wake/descriptors.hpp"
#include "progress/wake/libfabric.hpp"
#include "progress/wake/ucx.hpp"

namespace overlap::progress {

std::span<WakeSource* const> wake_sources() {
  static const std::array<WakeSource*, 3> kAll{&instance<Descriptors>(), &instance<Ucx>(),
                                               &instance<Libfabric>()};
  return kAll;
}

}  // namespace overlap::progress
