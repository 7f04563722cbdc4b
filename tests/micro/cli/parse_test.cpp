#include "micro/cli/parse.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "micro/cli/errors.hpp"
#include "micro/cli/mode.hpp"

namespace overlap::micro {
namespace {

using Sizes = std::vector<std::size_t>;

TEST(Parse, Sizes) {
  EXPECT_EQ(parse_sizes("2M", 1), Sizes{2'097'152});
  EXPECT_EQ(parse_sizes("3:24", 1), (Sizes{3, 6, 12, 24}));
  EXPECT_EQ(parse_sizes("1k:3KiB", 1), (Sizes{1024, 2048}));
  EXPECT_EQ(parse_sizes(":32", 8), (Sizes{8, 16, 32}));
  EXPECT_EQ(parse_sizes(":4", 8), Sizes{4});
  for (const char* bad : {"", ":", "8:", "abc", "0", "0:8", "-8", "1024:8", "1.5M", "8x", "K",
                          "1:2:4", "18446744073709551616", "17179869184G"}) {
    EXPECT_THROW(parse_sizes(bad, 1), UsageError) << bad;
  }
}

TEST(Parse, OurModesComeFirstAndStrategiesAsGiven) {
  std::string columns;
  for (const Mode& mode : parse_modes("z=./a=b.so,progress,a-1=x,none,none")) {
    columns += mode.name + ":" + mode.path + " ";
  }
  EXPECT_EQ(columns, "none: progress: z:./a=b.so a-1:x ");
  for (const char* bad :
       {"", "mine", "./a.so", "=a.so", "a=", "1a=x", "a b=x", "-a=x", "test=x", "a=x,a=y"}) {
    EXPECT_THROW(parse_modes(bad), UsageError) << bad;
  }
}

std::vector<long> amount_values(std::string_view text) {
  std::vector<long> values;
  for (const Amount amount : parse_amounts(text)) values.push_back(amount.value);
  return values;
}

template <class Parse>
std::string refusal(Parse parse, const char* text) try {
  parse(text);
  return "accepted";
} catch (const UsageError& error) {
  return error.what();
}

TEST(Parse, Percentages) {
  EXPECT_EQ(parse_amounts("0:150:10").size(), 16);
  EXPECT_EQ(amount_values("0:25:10"), (std::vector<long>{0, 10, 20}));
  EXPECT_EQ(parse_amounts("100,50,100"), (std::vector<Amount>{{50}, {100}}));
  for (const char* bad : {"", "50,", "-10", "0:100", "0:100:0", "100:0:10", "1.5", "99999999999"}) {
    EXPECT_THROW(parse_amounts(bad), UsageError) << bad;
  }
}

TEST(Parse, FixedTimes) {
  EXPECT_EQ(parse_amounts("2ms,500us,0.5 MS,500µs"),
            (std::vector<Amount>{{500'000, true}, {2'000'000, true}}));
  EXPECT_EQ(amount_values("0:1ms:400us,7ns,1e-3s"),
            (std::vector<long>{0, 7, 400'000, 800'000, 1'000'000}));
  for (const char* bad :
       {"50,1ms", "1ms:200:10us", "ms", "5min", "5secs", "-1us", "nans", "infs", "0.1ns", "1001s",
        "1e999s", "1ms:2ms", "2ms:1ms:1us", "0:1s:0s", "0:1000s:1ns"}) {
    EXPECT_NE(refusal(parse_amounts, bad).find("percentages (50,100) or times in ns, us, ms or s"),
              std::string::npos)
        << bad;
  }
  for (const char* text : {"0 us", "7 ns", "500 us", "1.5 ms", "1.000001 s"}) {
    EXPECT_EQ(format_amount(parse_amounts(text).at(0)), text);
  }
}

TEST(Parse, ANumberThatIsTooLargeIsToldTheLimit) {
  const auto names = [](const std::string& message, const char* limit) {
    EXPECT_NE(message.find(limit), std::string::npos) << message;
  };
  names(refusal(parse_size, "99999999999999999999999"), "1048576 GiB");
  names(refusal(parse_size, "1048577G"), "1048576 GiB");
  names(refusal(parse_seconds, "1e999"), "1e308");
  names(refusal(parse_time, "99999999999999999999s"), "1000s");
  names(refusal(parse_amounts, "99999999999999999999"), "to 10000");
  names(refusal(parse_amounts, "0:1s:1ns"), "10001 rows");
}

TEST(Parse, NumbersAndWords) {
  EXPECT_EQ(parse_integer("10", 1, 10), 10);
  for (const char* bad : {"", "10x", "0", "11", "1e1", "99999999999999999999"}) {
    EXPECT_THROW(parse_integer(bad, 1, 10), UsageError) << bad;
  }
  EXPECT_EQ(parse_seconds("0.5"), 0.5);
  for (const char* bad : {"", "0", "-1", "nan", "inf", "1e999"}) {
    EXPECT_THROW(parse_seconds(bad), UsageError) << bad;
  }
  EXPECT_EQ(parse_choices("get,put,get", {"put", "get"}), (Sizes{1, 0}));
  for (const char* bad : {"", "ge", "get,", "get,,put"}) {
    EXPECT_THROW(parse_choices(bad, {"put", "get"}), UsageError) << bad;
  }
}

TEST(ParseProperty, EverySpellingOfASizeMeansTheSameAndSurvivesPrinting) {
  const std::vector<std::vector<std::string>> units{
      {""}, {"K", "k", "KiB", "kib"}, {"M", "m", "MiB", "MIB"}, {"G", "g", "GiB", "giB"}};
  std::mt19937 random{1};
  for (int trial = 0; trial < 2000; ++trial) {
    const std::size_t count = 1 + random() % 5000;
    const std::size_t power = random() % units.size();
    const std::size_t bytes = count << (10 * power);
    for (const std::string& unit : units[power]) {
      ASSERT_EQ(parse_size(std::to_string(count) + unit), bytes) << count << unit;
    }
    std::string printed = format_size(bytes);
    std::erase(printed, ' ');
    ASSERT_EQ(parse_size(printed), bytes) << printed;
  }
}

TEST(ParseProperty, ARangeDoublesFromItsMinimumAsFarAsItsMaximumAllows) {
  std::mt19937 random{2};
  for (int trial = 0; trial < 2000; ++trial) {
    const std::size_t min = 1 + random() % 4096;
    const std::size_t max = min + (random() >> random() % 32);
    const Sizes sizes = parse_sizes(std::to_string(min) + ":" + std::to_string(max), 1);
    for (std::size_t i = 0; i < sizes.size(); ++i) ASSERT_EQ(sizes[i], min << i);
    ASSERT_LE(sizes.back(), max);
    ASSERT_GT(2 * sizes.back(), max);
  }
}

// The result must be non-empty, start at `least` or above, and ascend. Returns whether there is
// one.
template <class Parse>
bool parses_soundly(Parse parse, int least, const std::string& text) try {
  const auto values = parse(text);
  EXPECT_GE(values.at(0), least) << text;
  EXPECT_TRUE(std::ranges::adjacent_find(values, std::greater_equal{}) == values.end()) << text;
  return true;
} catch (const UsageError& error) {
  EXPECT_STRNE(error.what(), "");
  return false;
}

TEST(ParseProperty, AnyTextGivesASoundValueOrAUsageError) {
  const std::vector<std::string> pieces{"0", "1", "8", "50", "999999999", ":",  ":",  ",",
                                        "-", ".", " ", "K",  "g",         "iB", "us", "\xff"};
  std::mt19937 random{3};
  int sizes = 0;
  int percentages = 0;
  for (int trial = 0; trial < 10'000; ++trial) {
    std::string text;
    for (auto length = random() % 6; length > 0; --length) text += pieces[random() % pieces.size()];
    sizes += parses_soundly([](const auto& given) { return parse_sizes(given, 8); }, 1, text);
    percentages += parses_soundly(amount_values, 0, text);
  }
  EXPECT_GT(sizes, 500);
  EXPECT_GT(percentages, 500);
}

}  // namespace
}  // namespace overlap::micro
