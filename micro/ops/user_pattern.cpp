// A user's own operation, from a library that defines the functions of pattern.h.
#include "micro/ops/user_pattern.hpp"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>

#include "micro/job/mpi.hpp"
#include "micro/ops/operation.hpp"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

// "halo" for libhalo.so. It is a cell of a CSV file, so it must be no formula and hold no comma.
std::string pattern_name(const std::filesystem::path& path) {
  std::string name = path.filename();
  name = name.substr(0, name.rfind(".so"));
  if (name.starts_with("lib")) name.erase(0, 3);
  for (char& letter : name) {
    const bool inside = &letter != name.data() && (letter == '-' || letter == '.');
    if (!inside && (letter & 0x80) == 0 && std::isalnum(letter) == 0) letter = '_';
  }
  return name.empty() ? "pattern" : name;
}

class PatternOperation final : public Operation {
 public:
  PatternOperation(const PatternCalls& calls, std::size_t size_bytes) : calls_{calls} {
    OVERLAP_CHECK(MPI_Comm_dup(MPI_COMM_WORLD, &comm_));
    OVERLAP_CHECK(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL));
    const char* const refusal = calls_.setup(comm_, size_bytes);
    const std::string reason = support::first_error(
        refusal == nullptr ? "" : fmt::format("the pattern's set-up says: {}", refusal));
    if (reason.empty()) return;
    MPI_Comm_free(&comm_);
    throw Unsupported{reason};
  }
  ~PatternOperation() override {
    if (std::uncaught_exceptions() > 0) return;  // The job aborts, and the others would not join.
    if (calls_.teardown != nullptr) calls_.teardown();
    MPI_Comm_free(&comm_);
  }

  void prepare(Round round) override {
    if (calls_.prepare != nullptr) calls_.prepare(round);
  }
  void post() override { calls_.post(); }
  Tested test() override {
    const int state = calls_.test();
    if (state == OVERLAP_PATTERN_NO_REQUESTS) return Tested::no_requests;
    return state == 0 ? Tested::pending : Tested::done;
  }
  void complete() override { calls_.wait(); }
  void verify(Round round) const override {
    if (const char* problem = calls_.check(round)) throw WrongData{problem};
  }

 private:
  const PatternCalls& calls_;
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace

#define OVERLAP_CALL(how, name) \
  .name = library_.how<decltype(overlap_pattern_##name)>("overlap_pattern_" #name)

UserPattern::UserPattern(const std::string& path)
    : library_{pattern_name(path), path}, calls_{OVERLAP_CALL(require, setup),
                                                 OVERLAP_CALL(find, prepare),
                                                 OVERLAP_CALL(require, post),
                                                 OVERLAP_CALL(require, test),
                                                 OVERLAP_CALL(require, wait),
                                                 OVERLAP_CALL(require, check),
                                                 OVERLAP_CALL(find, teardown)} {}

#undef OVERLAP_CALL

std::vector<Case> UserPattern::plan(const Options& options) const {
  if (options.gpu.has_buffers()) throw UsageError{"-d: a pattern allocates its own buffers"};
  if (options.compute_on != Side::all) {
    throw UsageError{"--compute-on: a pattern has no sender and receiver, so all ranks compute"};
  }
  std::vector<Case> cases;
  cases.reserve(options.sizes.size());
  for (const std::size_t size : options.sizes) {
    cases.push_back(
        {.label = {file().name, size},
         .make = [this, size] { return std::make_unique<PatternOperation>(calls_, size); },
         .moves_its_size = false});
  }
  return cases;
}

}  // namespace overlap::micro
