// Rules for the calls that make, start, complete and free requests.
#pragma once

#include <memory>

#include "progress/wrappers/rules.hpp"

namespace overlap::progress {

// From here up a message to another node needs a handshake or room in a socket, and moving it early
// saves more than the wake-up costs. The timer serves a smaller one that the MPI has had to queue.
inline constexpr MPI_Count kLargeBytes = 4096;

// The sizes of the datatypes that have been used lately. A stale entry only misjudges the work.
struct alignas(8) TypeSize {
  std::uint32_t key, bytes;

  [[gnu::always_inline]] static std::uint32_t key_of(MPI_Datatype type) { return handle_of(type); }
  [[gnu::always_inline]] static std::atomic<TypeSize>& entry_for(MPI_Datatype type) {
    static constinit std::array<std::atomic<TypeSize>, 64> all{};
    return all[key_of(type) * 0x9e3779b1U >> 26];
  }
  [[nodiscard]] bool is_large(MPI_Count count) const {
    return std::min(count, kLargeBytes) * bytes >= kLargeBytes;
  }
  [[gnu::always_inline]] static bool is_known_to_be_small(MPI_Count count, MPI_Datatype type) {
    const TypeSize known = entry_for(type).load(kRelaxed);
    return known.key == key_of(type) && !known.is_large(count);
  }
  static TypeSize of(MPI_Datatype type) {
    TypeSize known = entry_for(type).load(kRelaxed);
    if (int bytes = 0; known.key != key_of(type) && type != MPI_DATATYPE_NULL) {
      PMPI_Type_size(type, &bytes);
      known = {key_of(type), static_cast<std::uint32_t>(bytes)};  // MPI_UNDEFINED is large too.
      entry_for(type).store(known, kRelaxed);
    }
    return known;
  }
};

// MPI gives a freed datatype's handle to the next one.
struct CommitType : Plain {
  static void adjust(MPI_Datatype* type) {
    if (type != nullptr) TypeSize::entry_for(*type).store({}, kRelaxed);
  }
};

inline bool is_users(MPI_Op op) {
  static const std::array kAll{MPI_SUM,    MPI_MAX,    MPI_MIN,     MPI_PROD, MPI_LAND,
                               MPI_BAND,   MPI_LOR,    MPI_BOR,     MPI_LXOR, MPI_BXOR,
                               MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  return std::ranges::find(kAll, op) == kAll.end();
}

// `demand` is what it makes of the thread, if it may involve a rank that is far.
template <Shape at, Demand::Bits demand, bool persistent = false>
struct Post : Names<at> {
  static constexpr Role kRole = at.window >= 0 ? Role::access : Role::post;
  static constexpr bool kIsMessage = (demand & Demand::kMessages) != 0;

  [[gnu::always_inline]] static bool is_usual(auto... arguments) {
    if constexpr (kIsMessage) {
      return Names<at>::is_usual(arguments...) &&
             (!Tracker::flags.any_rank_is_far.load(kRelaxed) ||
              TypeSize::is_known_to_be_small(argument<at.type - 1>(arguments...),
                                             argument<at.type>(arguments...)));
    }
    return false;
  }
  [[gnu::always_inline]] static int apply(Caller& caller, auto call, auto... arguments) {
    bump(caller.open_requests);
    return Names<at>::apply(caller, call, arguments...);
  }
  // Others may be the MPI's own, which it completes unseen.
  static bool matters_in_callback(auto... arguments) {
    if constexpr (at.op >= 0) return is_users(argument<at.op>(arguments...));
    return false;
  }
  static int track(Rank& own, auto call, auto... arguments) {
    const int result = Names<at>::track(own, call, arguments...);
    if (result != MPI_SUCCESS) return result;
    const Operation operation{is_far(own, arguments...) ? demand : 0, persistent,
                              matters_in_callback(arguments...)};
    if (operation.demand != 0 || operation.runs_user_code) {
      own.tracker.add(handle_of(*argument<-1>(arguments...)), operation);
    }
    return result;
  }

  static bool is_far(Rank& own, auto... arguments) {
    // A GPU's copy engine, like a network card, moves a message that has been started for nothing.
    const bool all_are = Tracker::flags.node_is_far || (kIsMessage && own.state.uses_gpu());
    if (!all_are && own.neighbours.are_whole_job()) return false;
    const Nested ours;
    if constexpr (kIsMessage) {
      const TypeSize size = TypeSize::of(argument<at.type>(arguments...));
      if (!size.is_large(argument<at.type - 1>(arguments...))) return false;
    }
    if constexpr (Names<at>::kNames) {
      const int rank = Post::rank(arguments...);
      return rank != MPI_PROC_NULL &&
             (all_are || own.neighbours.may_be_elsewhere(Post::group(arguments...), rank));
    } else if constexpr (at.comm >= 0) {
      return all_are || own.neighbours.may_be_elsewhere(Post::group(arguments...), MPI_ANY_SOURCE);
    }
    return true;
  }
};

// Nothing shows when a buffered message has left.
template <Shape at>
struct SendBuffered : Post<at, Demand::kSends> {
  static int track(Rank& own, auto call, auto... arguments) {
    const int result = Names<at>::track(own, call, arguments...);
    if (result == MPI_SUCCESS && SendBuffered::is_far(own, arguments...)) own.sleeper.note_loose();
    return result;
  }
};

// The requests of a call that takes one, or a count and an array.
[[gnu::always_inline]] inline std::span<MPI_Request> requests_of(MPI_Request* one, auto...) {
  return {one, one != nullptr ? 1U : 0U};
}
[[gnu::always_inline]] inline std::span<MPI_Request> requests_of(int count, MPI_Request* all,
                                                                 auto...) {
  return {all, count > 0 && all != nullptr ? static_cast<std::size_t>(count) : 0};
}

// A copy of a call's handles, which MPI may overwrite.
class Handles {
 public:
  explicit Handles(std::span<MPI_Request> requests) {
    if (requests.size() > few_.size()) many_.reset(new MPI_Request[requests.size()]);
    std::ranges::copy(requests, data());
  }
  Tracker::Handle operator[](std::size_t position) { return handle_of(data()[position]); }

 private:
  MPI_Request* data() { return many_ ? many_.get() : few_.data(); }

  std::array<MPI_Request, 64> few_;
  std::unique_ptr<MPI_Request[]> many_;
};

// The base of rules that also apply in callbacks, which may finish the program's requests.
template <Shape at>
struct OnRequests : Names<at> {
  static bool matters_in_callback(auto...) { return Tracker::flags.any_request; }
};

struct Start : OnRequests<Shape{}> {
  static constexpr Role kRole = Role::post;

  // It may start a reduction, which the thread must compute in the present rounding mode.
  static bool is_usual(auto...) { return false; }
  static int track(Rank& own, auto call, auto... arguments) {
    if (!Tracker::flags.any_request) return call();
    const std::span requests = requests_of(arguments...);
    Handles before{requests};
    const int result = call();
    for (std::size_t i = 0; i < requests.size(); ++i) {
      own.tracker.start(before[i], handle_of(requests[i]));
    }
    return result;
  }
};

// It stays among the thread's open requests, since it may still be in flight.
struct FreeRequest : OnRequests<Shape{}> {
  static bool is_usual(auto...) { return !Tracker::flags.any_request; }
  static int track(Rank& own, auto call, MPI_Request* request) {
    if (request != nullptr) own.tracker.forget(handle_of(*request));
    return call();
  }
};

// For a wait or a test. `Rule` says which requests it has completed, once it has succeeded.
template <Shape at, class Rule>
struct Completing : OnRequests<at> {  // NOLINT(bugprone-crtp-constructor-accessibility): static.
  [[gnu::always_inline]] static bool is_usual(auto...) {
    return !Tracker::flags.any_active.load(kRelaxed);
  }
  static int track(Rank& own, auto call, auto... arguments) {
    if (is_usual()) return call();
    const std::span requests = requests_of(arguments...);
    Handles before{requests};
    const Tracker::Serial serial = own.tracker.serial();
    const int result = call();
    const auto complete = [&](std::size_t i) { own.tracker.complete(before[i], serial); };
    if (result == MPI_SUCCESS) Rule::for_each_completed(complete, arguments...);
    // After an error, only a changed handle shows that its request is over.
    for (std::size_t i = 0; result != MPI_SUCCESS && i < requests.size(); ++i) {
      if (handle_of(requests[i]) != before[i]) complete(i);
    }
    return result;
  }
};

template <Shape at>
struct Complete : Completing<at, Complete<at>> {
  [[gnu::always_inline]] static bool has_completed(auto... arguments) {
    if constexpr (at.flag >= 0) return *argument<at.flag>(arguments...) != 0;
    return true;
  }
  [[gnu::always_inline]] static int count_open(MPI_Request* one, auto...) {
    return one != nullptr && *one != wrappers.null_request;
  }
  [[gnu::always_inline]] static int count_open(int count, MPI_Request* all, auto...) {
    int open = 0;
    for (MPI_Request each : requests_of(count, all)) open += int{each != wrappers.null_request};
    return open;
  }
  static void for_each_completed(auto visit, auto... arguments) {
    const std::size_t count = has_completed(arguments...) ? requests_of(arguments...).size() : 0;
    for (std::size_t i = 0; i < count; ++i) visit(i);
  }
  [[gnu::always_inline]] static int apply(Caller& caller, auto call, auto... arguments) {
    const int open_before = count_open(arguments...);
    const int result = Names<at>::apply(caller, call, arguments...);
    if (result == MPI_SUCCESS && has_completed(arguments...)) {
      bump(this_thread.caller->open_requests, count_open(arguments...) - open_before);
    }
    return result;
  }
};

// Its third argument is the position of any, or the number of some. Both may be MPI_UNDEFINED,
// which is negative.
template <Shape at>
struct CompleteSome : Completing<at, CompleteSome<at>> {
  [[gnu::always_inline]] static void for_each_completed(auto visit, auto... arguments) {
    const int third = *argument<2>(arguments...);
    if constexpr (sizeof...(arguments) == 4 || at.flag == 3) {
      if (third >= 0) visit(third);
    } else {
      for (int i = 0; i < third; ++i) visit(argument<3>(arguments...)[i]);
    }
  }
  [[gnu::always_inline]] static int apply(Caller& caller, auto call, auto... arguments) {
    const int result = Names<at>::apply(caller, call, arguments...);
    const auto count = [&](int position) {
      const bool is_freed = argument<1>(arguments...)[position] == wrappers.null_request;
      bump(this_thread.caller->open_requests, is_freed ? -1 : 0);
    };
    if (result == MPI_SUCCESS) for_each_completed(count, arguments...);
    return result;
  }
};

}  // namespace overlap::progress
