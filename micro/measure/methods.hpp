// The ways to measure a case. Each is collective, and records its rows in `session`.
// docs/method.md gives the reasons for each step.
#pragma once

#include "micro/measure/sampler.hpp"

namespace overlap::micro {

using Method = void(Session& session, Sampler& sampler);

// Overlap: a row for every amount of compute in every mode.
void run_sweep(Session& session, Sampler& sampler);
// In every mode, the receivers of a one-way operation compute while its senders time it now and
// then.
void run_passive(Session& session, Sampler& sampler);
// In every mode, the upper half of the ranks post and compute, while the lower half wait for them.
void run_waits(Session& session, Sampler& sampler);
// Latency and bandwidth, with no compute and so no thread: one row.
void run_plain(Session& session, Sampler& sampler, const PlainFigures& figures);

}  // namespace overlap::micro
