// The folder of -o. Its methods throw std::runtime_error, naming the path and the cause.
#pragma once

#include <dirent.h>

#include <filesystem>
#include <memory>

#include "micro/measure/results.hpp"

namespace overlap::micro {

class RunFolder {
 public:
  // Creates the folder if need be, and locks it. Refuses one in which a save would replace
  // anything, even an earlier run, since a measurement cannot be made again. A stream in place of
  // the folder gets what results.csv would hold.
  explicit RunFolder(std::filesystem::path path);

  // A stream gets only the last save.
  void save(const Results& results, const Job& job, bool last) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<DIR> lock_;  // Null for a stream.
};

}  // namespace overlap::micro
