#include "micro/report/reporters.hpp"

#include <gtest/gtest.h>

namespace overlap::micro {
namespace {

CaseResult copy(const std::string& source, const std::string& destination, double mbps) {
  return {{"copy",
           1024,
           "cuda",
           {{"transfer", "kernel"}, {"source", source}, {"destination", destination}}},
          {{.bandwidth_mbps = mbps}}};
}

TEST(MatrixTable, SourcesAreRowsAndWhatWasNotMeasuredIsADash) {
  const Results results{.benchmark = "overlap_transfer",
                        .cases = {copy("numa0", "gpu0", 1000), copy("gpu0", "numa0", 2000),
                                  copy("gpu0", "gpu0", 30000)}};
  const std::string table = matrix_table(results, {});
  EXPECT_EQ(table.substr(table.find("copy,")), R"(copy, 1 KiB, transfer kernel

from \ to  numa0   gpu0
    numa0      -   1000
     gpu0   2000  30000
)");
}

}  // namespace
}  // namespace overlap::micro
