#include "gpu/pattern.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

namespace overlap::gpu {
namespace {

TEST(Pattern, RepeatsAfterItsPeriod) {
  std::vector<double> values(2500);
  fill(values.data(), values.size() * sizeof(double), {7, 3});
  EXPECT_EQ(values[0], 7);
  EXPECT_EQ(values[1020], 3067);
  EXPECT_EQ(values[1021], 7);
  EXPECT_EQ(values[2499], 7 + 3 * 457);
}

TEST(Pattern, EndsWithTheLeadingBytesOfTheNextValue) {
  std::vector<unsigned char> bytes(17, 0xEE);
  fill(bytes.data() + 1, 15, {7, 3});
  const double second = 10;
  EXPECT_EQ(std::memcmp(&bytes[9], &second, 7), 0);
  EXPECT_EQ(bytes.front(), 0xEE);
  EXPECT_EQ(bytes.back(), 0xEE);
}

TEST(Pattern, EverySecondRunIsAGapAndIsCheckedToo) {
  std::vector<unsigned char> plain(30000);
  fill(plain.data(), plain.size(), {5, 2});
  for (const std::size_t run : {1, 24, 10000}) {
    const Pattern strided{5, 2, run, 0xEE};
    std::vector<unsigned char> expected = plain;
    for (std::size_t at = run; at < plain.size(); at += 2 * run)
      std::memset(&expected[at], 0xEE, run);
    std::vector<unsigned char> bytes(plain.size());
    fill(bytes.data(), bytes.size(), strided);
    EXPECT_EQ(bytes, expected);
    bytes[2 * run - 1] = 0;
    EXPECT_EQ(first_mismatch(bytes.data(), bytes.size(), strided), 2 * run - 1);
  }
}

TEST(Pattern, NamesTheFirstWrongByte) {
  for (const std::size_t size : {1, 8, 13, 8168, 8169, 30001}) {
    std::vector<unsigned char> bytes(size);
    fill(bytes.data(), size, {5, 2});
    EXPECT_EQ(first_mismatch(bytes.data(), size, {5, 2}), std::nullopt);
    bytes.back() ^= 1;
    EXPECT_EQ(first_mismatch(bytes.data(), size, {5, 2}), size - 1);
    bytes[size / 3] ^= 2;
    EXPECT_EQ(first_mismatch(bytes.data(), size, {5, 2}), size / 3);
  }
}

}  // namespace
}  // namespace overlap::gpu
