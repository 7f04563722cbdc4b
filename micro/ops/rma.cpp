#include "micro/ops/rma.hpp"

#include <climits>

#include "micro/ops/rma_reads.hpp"
#include "micro/ops/rma_writes.hpp"

namespace overlap::micro {
namespace {

template <class T>
std::unique_ptr<Operation> make_rma(const RmaCase& c) {
  return std::make_unique<T>(c);
}

std::string any_size(std::size_t bytes) {
  const std::size_t count = bytes % sizeof(double) == 0 ? bytes / sizeof(double) : bytes;
  return count <= INT_MAX ? "" : "one MPI call takes at most 2147483647 elements";
}

std::string whole_doubles(std::size_t bytes) {
  if (bytes % sizeof(double) == 0) return any_size(bytes);
  return "this operation works on doubles, so its size must be a multiple of 8 bytes";
}

std::string one_double(std::size_t bytes) {
  return bytes == sizeof(double) ? ""
                                 : "this operation works on one double, so its size is 8 bytes";
}

}  // namespace

const std::vector<RmaKind>& rma_kinds() {
  static const std::vector<RmaKind> kinds{
      {"get_accumulate", make_rma<GetAccumulate>, whole_doubles},
      {"rget_accumulate", make_rma<RgetAccumulate>, whole_doubles},
      {"accumulate", make_rma<Accumulate>, whole_doubles, false},
      {"fetch_and_op", make_rma<FetchAndOp>, one_double},
      {"put", make_rma<Put>, any_size},
      {"get", make_rma<Get>, any_size},
  };
  return kinds;
}

}  // namespace overlap::micro
