#pragma once

#include <chrono>
#include <thread>

// Waits for a condition that must come true, for far longer than a loaded machine needs.
template <class Condition>
bool eventually(Condition condition) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds{20};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
  return true;
}
