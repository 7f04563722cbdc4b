#include <nlohmann/json.hpp>

#include "micro/job/build_facts.hpp"
#include "micro/measure/advice.hpp"
#include "micro/measure/verdict.hpp"
#include "micro/report/columns.hpp"
#include "micro/report/reporters.hpp"

namespace overlap::micro {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;
#ifdef __clang__
constexpr const char* kCompiler = __VERSION__;
#else
constexpr const char* kCompiler = "GCC " __VERSION__;
#endif

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json json_value(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* whole = std::get_if<long>(&value)) return *whole;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return {};
}

Json file_json(const LibraryFile& file) {
  return {{"name", file.name}, {"path", file.path}, {"sha256", file.sha256}};
}

Json metadata(const Results& results, const Job& job) {
  Json bindings = Json::array();
  for (const RankInfo& rank : job.ranks) {
    bindings.push_back({{"rank", bindings.size()},
                        {"host", rank.host},
                        {"cpus", placement::format_cpu_list(rank.cpus)},
                        {"threads", rank.threads},
                        {"gpu", rank.gpu.empty() ? Json() : Json(rank.gpu)}});
  }
  Json verdict = Json::array();
  for (const CaseResult& each : results.cases) {
    const std::string start = results.cases.size() > 1 ? describe(each.label) + ": " : "";
    for (const std::string& sentence : each.verdict) verdict.push_back(start + sentence);
    if (const Row* loss = worst_loss(each.rows)) verdict.push_back(start + explain_loss(*loss));
  }
  for (const std::string& sentence : waits_verdict(results)) verdict.push_back(sentence);
  if (!results.slow_ranks.empty()) verdict.push_back(results.slow_ranks);
  Json skipped = Json::array();
  for (const Skipped& each : results.skipped) {
    skipped.push_back({{"case", each.what}, {"reason", each.reason}});
  }
  Json environment = Json::object();
  for (const auto& [name, value] : job.environment) environment[name] = or_null(value);
  Json strategies = Json::array();
  for (const LibraryFile& file : job.strategies) strategies.push_back(file_json(file));
  std::vector<std::string> warnings = setup_limits(results, job);
  warnings.insert(warnings.end(), results.warnings.begin(), results.warnings.end());
  return {
      {"format_version", kFormatVersion},
      {"command", job.command},
      {"date", job.date},
      {"completed", results.completed},
      {"versions",
       {{"overlap", OVERLAP_VERSION},
        {"commit", *kCommit == 0 ? Json() : Json(kCommit)},
        {"mpi", job.mpi_version},
        {"compiler", kCompiler},
        {"gpu_library", or_null(job.gpu_library)}}},
      {"thread_level", job.thread_level},
      {"ranks", job.ranks.size()},
      {"nodes", job.hosts.size()},
      {"hosts", job.hosts},
      {"ranks_per_node",
       {{"actual", job.ranks_per_node}, {"declared", or_null(job.declared_ranks_per_node)}}},
      {"cpu_model", or_null(job.host.cpu_model)},
      {"gpu_model", or_null(job.gpu_model)},
      {"gpu_aware_mpi", or_null(job.gpu_aware)},
      {"governor", or_null(job.host.governor)},
      {"turbo", or_null(job.host.turbo)},
      {"bindings", bindings},
      {"environment", environment},
      {"ld_preload", or_null(job.ld_preload)},
      {"strategies", strategies},
      {"pattern", job.pattern ? file_json(*job.pattern) : Json()},
      {"oversubscribed", job.oversubscribed},
      {"emulated_link", job.link_rate.has_value()},
      {"link_rate", or_null(job.link_rate)},
      {"link_latency", or_null(job.link_latency)},
      {"link_bypassed", results.link_bypassed},
      {"preloaded", job.preloaded},
      {"verdict", verdict},
      {"warnings", warnings},
      {"skipped", skipped},
  };
}

// Arguments and variables need not be UTF-8, and must not cost a finished run its results.
std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string meta_json(const Results& results, const Job& job) {
  return dump(metadata(results, job));
}

std::string results_json(const Results& results, const Job& job) {
  Json rows = Json::array();
  for (const CaseResult& each : results.cases) {
    for (const Row& row : each.rows) {
      Json& object = rows.emplace_back();
      for (const auto& [name, value] : row_columns(results, job, each.label, row)) {
        object[name] = json_value(value);
      }
    }
  }
  return dump({{"meta", metadata(results, job)}, {"results", rows}});
}

}  // namespace overlap::micro
