// Every argument and result of an MPI function is an integer or a pointer, and none has more than
// 16 arguments. So one wrapper that passes 16 words on suits them all.
#include "progress/wrappers/call.hpp"
#include "progress/wrappers/wrappers.hpp"

namespace overlap::progress {
namespace {

// MPI 5 has some 400 functions more than MPI 3.
constexpr std::size_t kMostNewerFunctions = 512;
constinit std::array<MpiFunction, kMostNewerFunctions> newer_functions{};
constinit std::size_t newer_count = 0;

// Tells the shared wrapper which function it is. An argument would move all the others.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::size_t newer_index = 0;

void check_newer_call(std::string_view name) {
  const auto has = [&](const char* part) { return name.find(part) != name.npos; };
  if (has("Op_create")) wrappers.has_user_op = true;
  const bool posts = has("MPI_I") || has("_init");
  if (has("Async_start") || has("Start_progress") || has("errhandler_x") ||
      (posts && (has("educe") || has("can")) && wrappers.has_user_op)) {
    keep_thread_off(std::string{name} +
                    " is newer than the MPI that this library was built with, "
                    "and may let the program's code run beside it");
  }
}

template <class... Words>
struct NewerCall {
  [[gnu::noinline]] static std::uintptr_t call(Words... words) {
    const MpiFunction& function = newer_functions[newer_index];
    check_newer_call(function.name);
    return take_full_path<Plain, std::uintptr_t>(function, words...);
  }
  template <std::size_t index>
  static std::uintptr_t entry(Words... words) {
    newer_index = index;
    return call(words...);
  }
  template <std::size_t... index>
  static void* entry_at(std::size_t position, std::index_sequence<index...>) {
    static constexpr std::array kEntries{entry<index>...};
    return reinterpret_cast<void*>(kEntries[position]);
  }
};

}  // namespace

void* wrap_newer_function(const char* name, void* address) {
  const std::span used{newer_functions.data(), newer_count};
  const auto position = std::ranges::find(used, address, &MpiFunction::address) - used.begin();
  if (position == kMostNewerFunctions) return nullptr;
  newer_functions[position] = {.name = name, .address = address};
  newer_count = std::max<std::size_t>(newer_count, position + 1);
  using W = std::uintptr_t;
  return NewerCall<W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W>::entry_at(
      position, std::make_index_sequence<kMostNewerFunctions>{});
}

}  // namespace overlap::progress
