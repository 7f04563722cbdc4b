#include "micro/report/run_folder.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "micro/report/reporters.hpp"

namespace overlap::micro {
namespace {

namespace fs = std::filesystem;

class Folder : public testing::Test {
 protected:
  Folder() { fs::create_directories(path_); }
  ~Folder() override { fs::remove_all(path_); }

  static Results run_of(const std::string& operation) {
    return {.benchmark = "overlap_rma", .cases = {{{operation, 8}, {Row{}}}}, .completed = true};
  }
  void save(const Results& results) const { RunFolder{path_}.save(results, {}, true); }
  [[nodiscard]] std::string text_of(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream{path_ / name}.rdbuf();
    return text.str();
  }

  const fs::path path_ = fs::path{testing::TempDir()} / ("folder" + std::to_string(getpid()));
};

TEST_F(Folder, ASaveReplacesTheLastAndKeepsItsModeAndTheFilesBesideIt) {
  std::ofstream{path_ / ".results.csv"} << "mine";
  const RunFolder folder{path_};
  folder.save(run_of("get"), {}, false);
  fs::permissions(path_ / "results.csv", fs::perms{0640});
  folder.save(run_of("put"), {}, true);
  EXPECT_EQ(text_of("results.csv"), results_csv(run_of("put"), {}));
  EXPECT_EQ(fs::status(path_ / "results.csv").permissions(), fs::perms{0640});
  EXPECT_EQ(text_of(".results.csv"), "mine");
  EXPECT_EQ(std::distance(fs::directory_iterator{path_}, {}), 5);
}

TEST_F(Folder, AnyFileOfOurNamesIsRefused) {
  for (const char* name : {"results.csv", "samples.csv", "ranks.csv", "meta.json"}) {
    std::ofstream{path_ / name} << "mine";
    EXPECT_THROW(RunFolder{path_}, std::runtime_error) << name;
    EXPECT_EQ(text_of(name), "mine");
    fs::remove(path_ / name);
  }
  save(run_of("get"));
  EXPECT_THROW(RunFolder{path_}, std::runtime_error);
}

TEST_F(Folder, TwoRunsCannotShareIt) {
  const RunFolder first{path_};
  EXPECT_THROW(RunFolder{path_}, std::runtime_error);
}

TEST_F(Folder, AStreamGetsTheLastSaveAndStaysAStream) {
  const fs::path pipe = path_ / "results.csv";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  for (const fs::path& output : {path_, pipe}) {
    RunFolder folder{output};
    folder.save(run_of("get"), {}, false);
    folder.save(run_of("put"), {}, true);
    std::string text(4096, ' ');
    text.resize(std::max<ssize_t>(0, read(reader, text.data(), text.size())));
    EXPECT_EQ(text, results_csv(run_of("put"), {}));
  }
  close(reader);
  EXPECT_TRUE(fs::is_fifo(pipe));
}

}  // namespace
}  // namespace overlap::micro
