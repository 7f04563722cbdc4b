// The functions outside MPI that libprogress stands in front of, linked or preloaded: those with
// which an MPI polls its descriptors, and those with which it sets UCX up.
#pragma once

#include <span>

#include "progress/loader/port.hpp"

namespace overlap::preload {

std::span<const loader::Wrapper> hooks();
// Finds the functions behind them now: a first call may come from a signal handler.
void resolve_hooks();

}  // namespace overlap::preload
