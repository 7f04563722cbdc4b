#include "progress/wrappers/handlers.hpp"

#include <deque>

#include "progress/loader/patch.hpp"

namespace overlap::progress {
namespace {

struct Deferred {
  std::mutex mutex;
  std::deque<std::function<void()>> handlers;
};

#ifdef OPEN_MPI
using FortranHandler = void(MPI_Fint*, int*, ...);
#else
using FortranHandler = void(int*, int*, ...);  // Never called. The standard ABI has no MPI_Fint.
#endif

// Only version 6 has the last parameter, and earlier ones do not read it.
void* create_fortran_handler(int kind, FortranHandler* handler, int language, void* converter) {
  auto* create = reinterpret_cast<decltype(create_fortran_handler)*>(
      loader::find_mpi_variable("ompi_errhandler_create"));
  return create(kind, Handlers<FortranHandler>::stand_in_for(handler), language, converter);
}

}  // namespace

void defer_handler(std::function<void()> handler) {
  auto& [mutex, handlers] = instance<Deferred>();
  const std::lock_guard lock{mutex};
  handlers.push_back(std::move(handler));
  wrappers.bell->attention.fetch_or(Bell::kDeferred);
}

void run_deferred_handlers(Bell& bell) {
  auto& [mutex, handlers] = instance<Deferred>();
  for (std::unique_lock lock{mutex}; !handlers.empty(); lock.lock()) {
    const std::function<void()> handler = std::move(handlers.front());
    handlers.pop_front();
    if (handlers.empty()) bell.attention.fetch_and(~Bell::kDeferred);
    lock.unlock();
    handler();
  }
}

void run_handler(const std::function<void()>& handler) {
  Rank* const rank = wrappers.rank.load();
  Caller* const caller = this_thread.caller;
  if (rank == nullptr || caller == nullptr || !caller->now().inside() ||
      rank->handlers_run_locked) {
    return handler();
  }
  const Role role = caller->now().role();
  Gate::leave(*caller, role);
  handler();
  rank->gate.enter(*caller, role);
}

void hook_fortran_handlers(const loader::Object& object) {
  const loader::Hook hook{"ompi_errhandler_create", create_fortran_handler};
  if (object.file_name().starts_with("libmpi_mpifh")) loader::hook_imports(object, {&hook, 1});
}

}  // namespace overlap::progress
