#include "micro/ops/rma.hpp"

#include "micro/ops/rma_reads.hpp"
#include "micro/ops/rma_writes.hpp"

namespace overlap::micro {
namespace {

template <class T>
std::unique_ptr<Operation> make_rma(const RmaCase& c) {
  return std::make_unique<T>(c);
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
      {"accumulate", make_rma<Accumulate>, whole_doubles, true, false},
      {"fetch_and_op", make_rma<FetchAndOp>, one_double},
      {"put", make_rma<Put>, any_size, false},
      {"get", make_rma<Get>, any_size, false},
  };
  return kinds;
}

}  // namespace overlap::micro
