#include "support/launchers.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <thread>

namespace overlap::support {
namespace {

[[noreturn]] void reject_variable(const char* name, std::string_view value, const char* expected) {
  throw std::invalid_argument{std::string{name} + " is '" + std::string{value} + "', but " +
                              expected + " was expected"};
}

// Takes a leading whole number off the text.
std::optional<int> take_count(std::string_view& text) {
  int value = -1;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || value < 0) return std::nullopt;
  text.remove_prefix(stop - text.data());
  return value;
}

bool take_text(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<int> read_number(const Environment& environment, const char* name) {
  const char* value = environment(name);
  if (value == nullptr) return std::nullopt;
  std::string_view rest = value;
  const std::optional<int> count = take_count(rest);
  if (!count || !rest.empty()) reject_variable(name, value, "a whole number");
  return count;
}

// Slurm lists every node's count, with runs compressed: "4(x2),3" is 4, 4 and 3.
std::optional<int> read_slurm_list(const Environment& environment, const char* name) {
  const char* value = environment(name);
  std::optional<int> node = read_number(environment, "SLURM_NODEID");
  if (value == nullptr || !node) return std::nullopt;
  std::string_view rest = value;
  do {
    const std::optional<int> count = take_count(rest);
    std::optional<int> repeats = 1;
    if (take_text(rest, "(x")) {
      repeats = take_count(rest);
      if (!take_text(rest, ")")) break;
    }
    if (!count || !repeats) break;
    if (*node < *repeats) return count;
    *node -= *repeats;
  } while (take_text(rest, ","));
  reject_variable(name, value, "a list such as 4(x2),3 that reaches SLURM_NODEID");
}

// Flux gives only the job's size. Its nodes can be uneven even where that size divides among them.
std::optional<int> read_flux_size(const Environment& environment, const char* name) {
  if (read_number(environment, "FLUX_JOB_NNODES") != 1) return std::nullopt;
  return read_number(environment, name);
}

struct LauncherVariables {
  const char* launcher;
  const char* rank;
  const char* world_rank;
  const char* world_size;
  const char* count;
  std::optional<int> (*read_count)(const Environment&, const char*);
};

#include "launchers.inc"  // kPrograms, and kLaunchers with the innermost first.

bool is_imitated(const LauncherVariables& names, const Environment& environment) {
  return std::string_view{names.launcher} == "PALS" && pals_is_imitated(environment);
}

}  // namespace

const char* process_environment(const char* name) { return std::getenv(name); }

std::string variable(const char* name) {
  const char* value = process_environment(name);
  return value != nullptr ? value : "";
}

bool is_launcher(std::string_view program_name) {
  const std::string name{program_name.substr(program_name.rfind('/') + 1)};
  return std::ranges::any_of(
      kPrograms, [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

bool pals_is_imitated(const Environment& environment) {
  // PALS's own ids are UUIDs. Slurm's are JOB.STEP, and Flux's are the job's number.
  const char* id = environment("PALS_APID");
  if (id != nullptr && id[std::strspn(id, "0123456789.")] == '\0') return true;
  return environment("PALS_LOCAL_SIZE") == nullptr &&
         environment("SLURM_STEP_TASKS_PER_NODE") != nullptr;
}

std::optional<LocalRank> find_local_rank(const Environment& environment) {
  for (const LauncherVariables& names : kLaunchers) {
    if (is_imitated(names, environment)) continue;
    if (const std::optional<int> rank = read_number(environment, names.rank)) {
      return LocalRank{.rank = *rank,
                       .count = names.read_count(environment, names.count),
                       .world_rank = read_number(environment, names.world_rank),
                       .launcher = names.launcher};
    }
  }
  return std::nullopt;
}

std::optional<LocalRank> split_job(int world_size, const Environment& environment) try {
  std::optional<LocalRank> launched = find_local_rank(environment);
  if (!launched || world_size > 1) return std::nullopt;
  // A shell inside a Slurm allocation looks like the first of several tasks.
  const bool has_peers =
      launched->world_rank > 0 || (launched->count > 1 && launched->launcher != "Slurm");
  return has_peers ? launched : std::nullopt;
} catch (const std::invalid_argument&) {
  return std::nullopt;  // A variable that makes no sense says nothing about the job.
}

bool launched_on_one_node(const Environment& environment) try {
  for (const LauncherVariables& names : kLaunchers) {
    if (is_imitated(names, environment) || environment(names.rank) == nullptr) continue;
    const std::optional<int> size = read_number(environment, names.world_size);
    return size && size == names.read_count(environment, names.count);
  }
  return environment("PMIX_RANK") == nullptr && environment("PMI_RANK") == nullptr;
} catch (const std::invalid_argument&) {
  return false;
}

bool launched_as_first_rank(const Environment& environment) {
  const char* rank = nullptr;
  for (const LauncherVariables& names : kLaunchers) {
    if (rank == nullptr && !is_imitated(names, environment)) rank = environment(names.world_rank);
  }
  if (rank == nullptr) rank = environment("PMIX_RANK");
  return rank == nullptr || std::string_view{rank} == "0";
}

void let_first_rank_speak() { std::this_thread::sleep_for(std::chrono::seconds{2}); }

}  // namespace overlap::support
