#pragma once

#include "micro/job/library.hpp"
#include "micro/ops/case.hpp"
#include "micro/pattern.h"

namespace overlap::micro {

struct PatternCalls {
  decltype(&overlap_pattern_setup) setup;
  decltype(&overlap_pattern_prepare) prepare;  // May be null.
  decltype(&overlap_pattern_post) post;
  decltype(&overlap_pattern_test) test;
  decltype(&overlap_pattern_wait) wait;
  decltype(&overlap_pattern_check) check;
  decltype(&overlap_pattern_teardown) teardown;  // May be null.
};

class UserPattern {
 public:
  // Local, and may come before MPI_Init. Throws UsageError, as does plan().
  explicit UserPattern(const std::string& path);

  [[nodiscard]] const LibraryFile& file() const { return library_.file(); }
  // A case for each size. They refer to this object.
  [[nodiscard]] std::vector<Case> plan(const Options& options) const;

 private:
  Library library_;
  PatternCalls calls_;
};

}  // namespace overlap::micro
