#include "micro/report/progress_bar.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

#include "support/launchers.hpp"
#include "support/processes.hpp"

namespace overlap::micro {
namespace {

// Where to draw, or null if nobody would see it. A launcher gives its ranks a pipe, so what counts
// is where its own standard error goes.
std::FILE* find_screen() {
  if (isatty(STDERR_FILENO) != 0) return stderr;
  for (const pid_t pid : support::ancestors()) {
    const std::filesystem::path process = fmt::format("/proc/{}", pid);
    std::string name;
    std::getline(std::ifstream{process / "comm"}, name);
    if (support::is_launcher(name)) {
      std::error_code unreadable;
      const std::string target = std::filesystem::read_symlink(process / "fd/2", unreadable);
      if (!target.starts_with("/dev/pts/") && !target.starts_with("/dev/tty")) return nullptr;
      // Directly, since some launchers pass on only whole lines.
      return fdopen(open(target.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC), "w");
    }
  }
  return nullptr;
}

void draw(std::FILE* screen, const std::string& text) {
  std::fputs(text.c_str(), screen);
  std::fflush(screen);
}

}  // namespace

ProgressBar::ProgressBar(bool wanted) {
  if (!wanted) return;
  static std::FILE* const screen = find_screen();
  screen_ = screen;
}

void ProgressBar::show(double fraction, const std::string& text) {
  const auto now = std::chrono::steady_clock::now();
  if (screen_ == nullptr || now < next_draw_) return;
  // Each draw wakes the launcher, which then competes with a rank for one sample.
  next_draw_ = now + std::chrono::milliseconds{250};
  constexpr int kWidth = 24;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * kWidth), '#');
  draw(screen_,
       fmt::format("\r[{:<{}}] {:3.0f}% {:.46}\033[K", filled, kWidth, 100 * fraction, text));
  drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) draw(screen_, "\r\033[K");
}

}  // namespace overlap::micro
