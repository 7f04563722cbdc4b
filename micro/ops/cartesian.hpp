// All ranks on a two-dimensional grid that is as square as their number allows.
#pragma once

#include <array>
#include <optional>

#include "micro/job/mpi.hpp"

namespace overlap::micro {

class Cartesian {
 public:
  // In MPI's order: down and up in the first dimension, then in the second.
  static constexpr std::size_t kSides = 4;

  // Collective. A dimension wraps round only if it has three ranks or more. Otherwise one rank
  // would be on both sides, and MPIs differ in which of its blocks comes first.
  explicit Cartesian(const Comm& world) {
    std::array<int, 2> extents{};
    OVERLAP_CHECK(MPI_Dims_create(world.size(), 2, extents.data()));
    const std::array<int, 2> wraps{extents[0] > 2, extents[1] > 2};
    OVERLAP_CHECK(MPI_Cart_create(world, 2, extents.data(), wraps.data(), 0, &comm_));
    OVERLAP_CHECK(MPI_Cart_shift(comm_, 0, 1, &neighbours_[0], &neighbours_[1]));
    OVERLAP_CHECK(MPI_Cart_shift(comm_, 1, 1, &neighbours_[2], &neighbours_[3]));
  }
  ~Cartesian() { MPI_Comm_free(&comm_); }
  Cartesian(const Cartesian&) = delete;
  Cartesian& operator=(const Cartesian&) = delete;

  // Ranks keep their numbers.
  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] std::optional<int> neighbour(std::size_t side) const {
    return neighbours_[side] == MPI_PROC_NULL ? std::nullopt : std::optional{neighbours_[side]};
  }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  std::array<int, kSides> neighbours_{};
};

}  // namespace overlap::micro
