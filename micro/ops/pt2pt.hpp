// The two-sided operations, as a table.
#pragma once

#include <optional>

#include "micro/harness/plain.hpp"
#include "micro/ops/route.hpp"

namespace overlap::micro {

// Rank i of the lower half pairs with rank i of the upper half. Of an odd number, the last is
// alone.
inline bool in_upper_half(const Comm& comm) { return comm.rank() >= comm.size() / 2; }

// Block i goes to to[i], and comes from from[i], whose own block i it is. It never blocks.
Route neighbour_route(const std::vector<int>& to, const std::vector<int>& from, std::size_t bytes,
                      std::size_t messages = 1);

struct Pt2ptKind {
  enum class Reply { none, same_size, acknowledgement };

  std::string name;
  Route (*route)(const Comm&, std::size_t bytes, std::size_t messages);
  bool one_way = false;
  bool paired = true;
  Reply reply = Reply::none;  // From the upper half, once it has received.
  // Empty for an overlap sweep. Its `leg_bytes` are for one message of one byte.
  std::optional<PlainFigures> plain{};

  [[nodiscard]] bool windowed() const { return plain && !plain->latency; }
};

const std::vector<Pt2ptKind>& pt2pt_kinds();
Route reply_route(const Comm& comm, std::size_t bytes);
// A message and a reply of its size, by blocking calls with nothing between them. It cannot be
// sliced, and has no other form.
Route ping_pong_route(const Comm& comm, std::size_t bytes);

}  // namespace overlap::micro
