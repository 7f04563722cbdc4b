#include <algorithm>

#include "micro/harness/gpu_flags.hpp"
#include "micro/harness/parse.hpp"
#include "micro/harness/report/sweep_table.hpp"
#include "micro/ops/elements.hpp"
#include "micro/ops/pt2pt.hpp"
#include "micro/ops/traffic.hpp"

namespace overlap::micro {
namespace {

constexpr std::size_t kAcknowledgementBytes = 4;  // As in osu_bw.

class Pt2pt {
 public:
  Options options;

  Flags flags() {
    using Text = const std::string&;
    const Flags own{
        operation_flag(names_of(pt2pt_kinds()), kinds_),
        size_flag(options, "8:1M", 1),
        {"-W,--window-size", "N", "Messages in flight, for bandwidth and bibandwidth",
         [this](Text text) { window_ = parse_integer(text, 1, 100'000); }, "64"},
        {"--persistent", "", "Use persistent requests", [this](Text) { persistent_ = true; }},
    };
    return joined(
        {own, sweep_flags(options), gpu_flags(options.gpu), memory_arguments(options.gpu)});
  }

  [[nodiscard]] bool only_plain() const {
    return std::ranges::all_of(
        kinds_, [](std::size_t kind) { return pt2pt_kinds()[kind].plain.has_value(); });
  }

  [[nodiscard]] std::vector<Experiment> plan(const Job& job) const {
    std::vector<Experiment> cases;
    for (const std::size_t kind : kinds_) {
      for (const std::size_t size : options.sizes) {
        cases.push_back(plan_case(job, pt2pt_kinds()[kind], size));
      }
    }
    return cases;
  }

 private:
  [[nodiscard]] Experiment plan_case(const Job& job, const Pt2ptKind& kind,
                                     std::size_t size) const {
    const Comm comm;
    const GpuOptions& gpu = options.gpu;
    const bool staged = gpu.has_buffers() && !goes_direct(gpu, job, true);
    const std::size_t messages = kind.windowed() ? window_ : 1;
    Label label{
        kind.name, size, memory_name(gpu, job), {{"persistent", persistent_ ? "yes" : "no"}}};
    if (gpu.has_buffers()) label.variant["transfer"] = staged ? "staged" : "direct";
    if (kind.windowed()) label.variant["messages_in_flight"] = std::to_string(messages);

    const bool ping_pong = kind.reply == Pt2ptKind::Reply::same_size;
    const Form form = persistent_ ? Form::persistent : Form::nonblocking;
    const Space space = gpu.memory[in_upper_half(comm) ? 1 : 0];
    const Carrier carrier = staged ? Carrier::staged : Carrier::mpi;
    std::vector<Leg> legs{{kind.route(comm, size, messages), form, space, carrier}};
    if (ping_pong && !staged && !persistent_) {
      legs = {{ping_pong_route(comm, size), Form::blocking, space}};
    } else if (ping_pong) {
      legs.push_back({reply_route(comm, size), form, space, carrier});
    } else if (kind.reply == Pt2ptKind::Reply::acknowledgement) {
      legs.push_back({reply_route(comm, kAcknowledgementBytes)});
    }

    std::optional<PlainFigures> plain = kind.plain;
    if (plain) plain->leg_bytes *= static_cast<double>(size) * static_cast<double>(messages);
    Experiment experiment = traffic_case(std::move(label), options, std::move(legs), plain);
    experiment.skip_reason = refusal(kind, size, staged);
    if (kind.paired && comm.size() % 2 == 1) {
      experiment.warning =
          "The number of ranks is odd, so the last has no partner and sends nothing.";
    }
    return experiment;
  }

  [[nodiscard]] std::string refusal(const Pt2ptKind& kind, std::size_t size, bool staged) const {
    if (!kind.plain && !kind.one_way && options.compute_on != Side::all) {
      return "every rank both sends and receives here; for --compute-on, use --op send";
    }
    if (staged && persistent_) {
      return "a staged transfer has no persistent requests; they need --transfer direct and a "
             "GPU-aware MPI";
    }
    if (staged && !kind.paired && std::ranges::count(options.gpu.memory, Space::host) > 0) {
      return "a staged halo needs GPU buffers on every rank";
    }
    return any_size(size);
  }

  std::vector<std::size_t> kinds_;
  std::size_t window_ = 0;
  bool persistent_ = false;
};

}  // namespace
}  // namespace overlap::micro

int main(int argc, char** argv) {
  using namespace overlap::micro;
  Pt2pt pt2pt;
  return run_benchmark(
      argc, argv, pt2pt.options,
      {.name = "overlap_pt2pt",
       .about = "Measures point-to-point communication: how far exchange, send and halo overlap "
                "computation, and plain latency, bandwidth and bibandwidth.",
       .flags = pt2pt.flags(),
       .reporters = {{"table", sweep_table}},
       .plan = [&](const Job& job) { return pt2pt.plan(job); },
       .only_plain = [&] { return pt2pt.only_plain(); }});
}
