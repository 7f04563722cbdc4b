// One line on standard error, drawn only if a person is watching it.
#pragma once

#include <chrono>
#include <cstdio>
#include <string>

namespace overlap::micro {

class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(double fraction, const std::string& text);
  void clear();

 private:
  std::FILE* screen_ = nullptr;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_{};
};

}  // namespace overlap::micro
