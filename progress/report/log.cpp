#include "progress/report/log.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "progress/node/notices.hpp"

namespace overlap::progress {
namespace {

constexpr Duration kPeriod = 1s;

std::pair<dev_t, ino_t> identity_of(int file) {
  struct stat status {};
  fstat(file, &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

Log::Log(const std::string& folder, JobFacts job, const std::string& mode, const NodeRegistry& node)
    : folder_{std::filesystem::absolute(folder)},
      job_{std::move(job)},
      node_{mode, std::vector<RankReport>(node.members().size())},
      members_(node.members().size()),
      versions_(node.members().size()) {
  for (std::size_t i = 0; i < members_.size(); ++i) {
    members_[i].bell = node.members()[i].bell;
    members_[i].rank = node_.ranks[i].rank = node.members()[i].info->rank;
  }
  thread_.emplace([this] { run(); });
}

void Log::close(bool completed) {
  std::unique_lock lock{mutex_};
  completed_ = completed_.value_or(completed);
  changed_.notify_all();
  if (!changed_.wait_for(lock, kPeriod, [&] { return closed_; })) return;
  lock.unlock();
  thread_.reset();
}

void Log::run() {
  pthread_setname_np(pthread_self(), "progress-log");
  bool works = create();
  for (std::optional<bool> completed; works;) {
    works = write(completed.value_or(false));
    if (completed || !works) break;
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, kPeriod, [&] { return completed_.has_value(); });
    completed = completed_;
  }
  if (!works) {
    notice_once(HoldsFor::program, "the job is not logged: PROGRESS_LOG names '" + folder_ +
                                       "', which cannot be written: " + std::strerror(errno));
  }
  if (file_ >= 0 && identity_of(file_) == identity_) ::close(file_);
  const std::lock_guard lock{mutex_};
  closed_ = true;
  changed_.notify_all();
}

// It is new, has a name that nobody could have guessed, and only its owner can read it.
bool Log::create() {
  constexpr std::string_view kEnding = ".json";
  std::string path = folder_ + '/' + std::to_string(job_.start / 1s) + "-XXXXXX";
  file_ = mkostemps(path.append(kEnding).data(), kEnding.size(), O_CLOEXEC);
  if (file_ < 0) return false;
  identity_ = identity_of(file_);
  if (write(false)) return true;
  const int error = errno;
  unlink(path.c_str());
  errno = error;
  return false;
}

bool Log::write(bool completed) {
  job_.completed = completed;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Record& record = members_[i].bell->record;
    RankReport& rank = node_.ranks[i];
    rank.wall = Clock::now() - began_;
    rank.off_because = record.off_because;
    rank.unserved = record.seen_unserved();
    if (const std::uint32_t version = record.version;
        std::exchange(versions_[i], version) != version) {
      rank.starved = worst_places(record, rank.rank, members_);
    }
  }
  // One write over the last text, so that no moment leaves half a file.
  std::string text = log_as_json(job_, node_);
  text.resize(std::max(text.size(), bytes_), ' ');
  // The program may have closed the descriptor, and opened a file of its own under that number.
  errno = EBADF;
  if (identity_of(file_) != identity_) return false;
  // Room comes first, so that a full disk leaves the last text whole.
  const std::string room(text.size() - bytes_, ' ');
  errno = ENOSPC;
  if (pwrite(file_, room.data(), room.size(), static_cast<off_t>(bytes_)) != std::ssize(room))
    return false;
  bytes_ = text.size();
  return pwrite(file_, text.data(), text.size(), 0) == std::ssize(text);
}

}  // namespace overlap::progress
