// The folder of -o. Both methods throw std::runtime_error, naming the path and the cause.
#pragma once

#include <filesystem>

#include "micro/measure/results.hpp"

namespace overlap::micro {

class RunFolder {
 public:
  // Creates the folder if need be, and claims it. Refuses one that holds another run.
  explicit RunFolder(std::filesystem::path path);

  // Each file is replaced whole, so a run that is killed leaves readable ones.
  void save(const Results& results, const Job& job) const;

 private:
  std::filesystem::path path_;
};

}  // namespace overlap::micro
