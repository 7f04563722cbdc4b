// Keeps the program's error handlers off the thread, and the gate open while they run. MPI is given
// a stand-in for each, which on our thread leaves the error to the program's next MPI call.
#pragma once

#include <array>
#include <cstdarg>
#include <functional>

#include "progress/wrappers/state.hpp"

namespace overlap::progress {

void defer_handler(std::function<void()> handler);
void run_deferred_handlers(Bell& bell);

// Runs it as if outside MPI, so that one which throws or leaves by longjmp leaves no call open.
void run_handler(const std::function<void()>& handler);

// For each loaded object. Open MPI's Fortran bindings make handlers without the C call.
void hook_fortran_handlers(const loader::Object& object);

// `Function` has the standard's form, or that of MPICH's MPIX_Comm_create_errhandler_x and its kin.
template <class Function>
class Handlers {
 public:
  static Function* stand_in_for(Function* handler) {
    for (std::size_t i = 0; handler != nullptr && i < handlers_.size(); ++i) {
      Function* found = nullptr;
      if (handlers_[i].compare_exchange_strong(found, handler) || found == handler) {
        return stand_in_at(i, std::make_index_sequence<handlers_.size()>{});
      }
    }
    if (handler != nullptr) keep_thread_off("the program has too many error handlers");
    return handler;
  }

 private:
  template <std::size_t... index>
  static Function* stand_in_at(std::size_t position, std::index_sequence<index...>) {
    return std::array{static_cast<Function*>(stand_in<index>)...}[position];
  }

  // Open MPI passes a message and a null beyond the standard's arguments, and MPICH a zero.
  template <std::size_t index, class Handle>
  static void stand_in(Handle* object, int* code, ...) {
    std::va_list rest;
    va_start(rest, code);
    void* const extra = va_arg(rest, void*);
    va_end(rest);
    handle(handlers_[index].load(), object, code, extra);
  }
  template <class Handle>
  [[gnu::noinline]] static void handle(Function* handler, Handle* object, int* code, void* extra) {
    if (this_thread.is_progress_thread) {
      return defer_handler([handler, kept = *object, kept_code = *code]() mutable {
        handler(&kept, &kept_code, "on the progress thread", nullptr);
      });
    }
    run_handler([=] { handler(object, code, extra, nullptr); });
  }

  template <std::size_t index, class Handle>
  static void stand_in(Handle object, int code, void* state) {
    const auto call = [=] { handlers_[index].load()(object, code, state); };
    this_thread.is_progress_thread ? defer_handler(call) : run_handler(call);
  }

  static inline constinit std::array<std::atomic<Function*>, 16> handlers_{};
};

}  // namespace overlap::progress
