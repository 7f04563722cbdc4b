#include "placement/offload.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

namespace overlap::placement {
namespace {

// How far a thread may be from its rank.
enum class Reach { core, numa, package, node };

class OffloadPlanner {
 public:
  OffloadPlanner(const Machine& machine, std::span<const RankCpus> ranks)
      : cores_{machine.cores}, ranks_{ranks}, chosen_(ranks.size(), -1) {
    for (int core = 0; core < std::ssize(cores_); ++core) {
      for (const int cpu : cores_[core].cpus) core_of_[cpu] = core;
    }
    for (const RankCpus& rank : ranks) {
      for (const int cpu : rank.bound) load_[cpu] += 1.0 / static_cast<double>(rank.bound.size());
      computing_.insert(rank.bound.begin(), rank.bound.end());
    }
  }

  std::vector<Offload> plan() {
    deal_named_cpus();
    // Every rank has its turn at one distance before any reaches further, so that none takes the
    // only CPU that is near another.
    for (const Reach reach : {Reach::numa, Reach::package, Reach::node}) {
      give([&](int cpu) { return !core_in_use(cpu); }, reach);
    }
    for (const Reach reach : {Reach::core, Reach::numa, Reach::package, Reach::node}) {
      give([&](int cpu) { return load_[cpu] == 0; }, reach);
    }
    // The rest join a rank, so that the spare CPUs stay spare.
    give([&](int cpu) { return computing_.contains(cpu); }, Reach::node);

    std::vector<Offload> plan;
    plan.reserve(ranks_.size());
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) plan.push_back(label(rank));
    return plan;
  }

 private:
  void take(std::size_t rank, int cpu) {
    chosen_[rank] = cpu;
    load_[cpu] += 1;
  }

  void deal_named_cpus() {
    std::map<std::vector<int>, std::size_t> turns;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      const std::vector<int>& named = ranks_[rank].named;
      if (!named.empty()) take(rank, named[turns[named]++ % named.size()]);
    }
  }

  // Gives each rank that has none the least loaded, then nearest, suitable CPU within reach.
  template <class Suitable>
  void give(Suitable suitable, Reach limit) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      if (chosen_[rank] >= 0) continue;
      const RankCpus& cpus = ranks_[rank];
      const auto home = core_of_.find(*cpus.bound.rbegin());
      if (home == core_of_.end()) continue;
      const bool unbound = std::ranges::includes(cpus.bound, cpus.allowed);
      if (unbound && (cpus.allowed.size() == 1 || ranks_.size() == 1)) continue;

      std::optional<std::tuple<double, Reach, int, int>> best;
      for (const auto& [cpu, core] : core_of_) {
        if (!cpus.allowed.contains(cpu) || (!unbound && cpus.bound.contains(cpu))) continue;
        const Reach reach = distance(cpus.bound, home->second, core);
        if (reach > limit || !suitable(cpu)) continue;
        // On a tie the next core wins over the previous one, which is the previous rank's next.
        const int steps = 2 * std::abs(core - home->second) + (core < home->second ? 1 : 0);
        const std::tuple candidate{load_[cpu], reach, steps, cpu};
        if (!best || candidate < *best) best = candidate;
      }
      if (best) take(rank, std::get<3>(*best));
    }
  }

  [[nodiscard]] Reach distance(const CpuSet& bound, int home, int core) const {
    if (intersects(cores_[core].cpus, bound)) return Reach::core;
    if (cores_[core].numa == cores_[home].numa) return Reach::numa;
    return cores_[core].package == cores_[home].package ? Reach::package : Reach::node;
  }

  bool core_in_use(int cpu, int except = -1) {
    const auto core = core_of_.find(cpu);
    if (core == core_of_.end()) return false;
    return std::ranges::any_of(cores_[core->second].cpus, [&](int sibling) {
      return sibling != except && load_[sibling] > 0;
    });
  }

  Offload label(std::size_t rank) {
    const int cpu = chosen_[rank];
    if (cpu < 0) return {};
    for (std::size_t other = 0; other < ranks_.size(); ++other) {
      if (other != rank && ranks_[other].bound.contains(cpu)) return {cpu, Sharing::contended};
    }
    if (ranks_[rank].bound.contains(cpu)) return {cpu, Sharing::shared};
    if (std::ranges::count(chosen_, cpu) > 1) return {cpu, Sharing::contended};
    return {cpu, core_in_use(cpu, cpu) ? Sharing::smt : Sharing::dedicated};
  }

  const std::vector<Core>& cores_;
  std::span<const RankCpus> ranks_;
  std::vector<int> chosen_;
  CpuSet computing_;
  std::map<int, int> core_of_;
  std::map<int, double> load_;  // Ranks and threads on each CPU; a rank is spread over its CPUs.
};

}  // namespace

std::vector<Offload> plan_offload(const Machine& machine, std::span<const RankCpus> ranks) {
  return OffloadPlanner{machine, ranks}.plan();
}

Offload plan_offload_alone(const Machine& machine, const RankCpus& rank, int local_rank) {
  RankCpus own = rank;
  if (!rank.named.empty()) own.named.assign(1, rank.named[local_rank % rank.named.size()]);
  Offload offload = plan_offload(machine, {&own, 1}).front();
  if (rank.named.empty() && offload.cpu >= 0) offload.sharing = Sharing::contended;
  return offload;
}

}  // namespace overlap::placement
