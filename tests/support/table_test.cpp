#include "support/table.hpp"

#include <gtest/gtest.h>

namespace overlap::support {
namespace {

TEST(Table, IsFlushLeftWithNoTrailingSpace) {
  EXPECT_EQ(align({{"rank", "cpus", "gpu"}, {"0", "12-13", "2"}}, {}, Flush::kLeft),
            "rank  cpus   gpu\n"
            "0     12-13  2\n");
}

TEST(Table, AWideTitlePushesTheNextGroupAlong) {
  EXPECT_EQ(align({{"size", "a", "b"}, {"8", "10", "200"}}, {{1, "a long title"}, {2, "next"}}),
            "        a long title     next\n"
            "size     a                 b\n"
            "   8    10               200\n");
}

}  // namespace
}  // namespace overlap::support
