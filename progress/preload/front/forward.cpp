// The exported functions of MPI and of the C library: each is a load and a jump.
#include "progress/preload/front/front.hpp"

namespace overlap::front {
namespace {

// Tells a first call which function it is. An argument would move all the others.
[[gnu::tls_model("initial-exec")]] constinit thread_local Entry* unbound = nullptr;

template <class... Words>
Word first_call(Words... words) {
  return reinterpret_cast<Word (*)(Words...)>(bind(*unbound))(words...);
}

struct Forward {
  Entry& entry;

  template <class... Words>
  [[gnu::always_inline]] Word operator()(Words... words) const {
    auto* target =
        reinterpret_cast<Word (*)(Words...)>(entry.target.load(std::memory_order_acquire));
    if (target == nullptr) [[unlikely]] {
      unbound = &entry;
      target = first_call<Words...>;
    }
    return target(words...);
  }
};

// Another library's constructor may call one before ours has bound them.
template <class... Words>
[[gnu::always_inline]] inline Word forward_hook(Entry& entry, Words... words) {
  void* target = entry.target.load(std::memory_order_acquire);
  return reinterpret_cast<Word (*)(Words...)>(target != nullptr ? target
                                                                : bind_hook(entry))(words...);
}

}  // namespace

constinit Entry hooks[3]{{"poll"}, {"__poll_chk"}, {"epoll_wait"}};

#pragma GCC visibility push(default)
extern "C" {

Word poll(Word a1, Word a2, Word a3) { return forward_hook(hooks[0], a1, a2, a3); }
Word __poll_chk(Word a1, Word a2, Word a3, Word a4) {
  return forward_hook(hooks[1], a1, a2, a3, a4);
}
Word epoll_wait(Word a1, Word a2, Word a3, Word a4) {
  return forward_hook(hooks[2], a1, a2, a3, a4);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and two lists.
#define OVERLAP_FORWARD(name, parameters, arguments) \
  Word name parameters {                             \
    static constinit Entry entry{#name};             \
    return Forward{entry} arguments;                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
#include "front.inc"

// AddressSanitizer refuses to start unless it is the first library. It only needs to come before
// the C library, and we replace nothing that it must see first.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }
}
#pragma GCC visibility pop

}  // namespace overlap::front
