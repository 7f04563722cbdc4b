// The one-sided operations, as a table.
#pragma once

#include <memory>

#include "micro/harness/operation.hpp"
#include "micro/ops/window.hpp"

namespace overlap::micro {

struct RmaCase {
  const Comm& comm;
  std::size_t size_bytes;
  int ops_per_target;
  WindowKind window;
  // False: every rank posts to every other. True: the lower half posts to the upper half.
  bool one_way;
  Place place{};
};

struct RmaKind {
  std::string name;
  std::unique_ptr<Operation> (*make)(const RmaCase&);
  // Why it cannot have this size, or nothing.
  std::string (*refuse)(std::size_t size_bytes);
  bool atomic = true;  // Of the accumulate family.
  // Whether it needs a buffer for each operation, at the origin or the target, or one for all.
  bool buffer_per_operation = true;
};

const std::vector<RmaKind>& rma_kinds();

}  // namespace overlap::micro
