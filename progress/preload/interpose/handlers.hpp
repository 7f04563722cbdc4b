// Keeps the program's error handlers off the thread. MPI is given a stand-in for each, which on the
// thread leaves the error to the program's next MPI call.
#pragma once

#include <array>
#include <cstdarg>
#include <functional>

#include "progress/preload/interpose/layer.hpp"

namespace overlap::preload {

void defer_to_program(std::function<void()> handler);
void run_deferred();

template <class Handle>
class Handlers {
 public:
  using Function = void(Handle*, int*, ...);

  // Null if the program has too many different ones.
  static Function* stand_in_for(Function* handler) {
    for (std::size_t i = 0; i < kMost; ++i) {
      Function* found = nullptr;
      if (handlers_[i].compare_exchange_strong(found, handler) || found == handler) {
        return stand_in_at(i, std::make_index_sequence<kMost>{});
      }
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t kMost = 16;

  template <std::size_t... index>
  static Function* stand_in_at(std::size_t position, std::index_sequence<index...>) {
    return std::array<Function*, kMost>{stand_in<index>...}[position];
  }

  // Open MPI passes a message and a null beyond the standard's arguments, and MPICH a zero.
  template <std::size_t index>
  static void stand_in(Handle* object, int* code, ...) {
    std::va_list rest;
    va_start(rest, code);
    void* const extra = va_arg(rest, void*);
    va_end(rest);
    handle(handlers_[index].load(), object, code, extra);
  }

  [[gnu::noinline]] static void handle(Function* handler, Handle* object, int* code, void* extra) {
    if (!this_thread.is_progress_thread) return handler(object, code, extra, nullptr);
    defer_to_program([handler, kept = *object, kept_code = *code]() mutable {
      handler(&kept, &kept_code, "on the progress thread", nullptr);
    });
  }

  static inline constinit std::array<std::atomic<Function*>, kMost> handlers_{};
};

}  // namespace overlap::preload
