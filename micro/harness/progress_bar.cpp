#include "micro/harness/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

namespace overlap::micro {
namespace {

// A launcher gives its ranks a pipe, so what counts is where its own standard error goes.
bool launcher_writes_to_terminal() {
  for (pid_t pid = getppid(); pid > 1;) {
    const std::filesystem::path process = fmt::format("/proc/{}", pid);
    std::string stat;  // "pid (name) state parent ..."
    if (!std::getline(std::ifstream{process / "stat"}, stat)) return false;
    for (const char* launcher : {"(mpirun", "(mpiexec", "(orterun", "(prterun"}) {
      if (stat.find(launcher) == stat.npos) continue;
      std::error_code unreadable;
      const std::string target = std::filesystem::read_symlink(process / "fd/2", unreadable);
      return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
    }
    char state = 0;
    if (!(std::istringstream{stat.substr(stat.rfind(')') + 1)} >> state >> pid)) return false;
  }
  return false;
}

}  // namespace

ProgressBar::ProgressBar(bool wanted)
    : enabled_{wanted && (isatty(STDERR_FILENO) != 0 || launcher_writes_to_terminal())} {}

void ProgressBar::show(double fraction, const std::string& text) {
  const auto now = std::chrono::steady_clock::now();
  if (!enabled_ || now < next_draw_) return;
  // Each draw wakes the launcher, which then competes with a rank for one sample.
  next_draw_ = now + std::chrono::milliseconds{250};
  constexpr int kWidth = 24;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * kWidth), '#');
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}% {:.46}\033[K", filled, kWidth, 100 * fraction, text);
  drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace overlap::micro
