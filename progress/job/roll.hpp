// The ranks of this node that have the wrappers, found without MPI: a collective of ours would meet
// the program's own on any rank that lacks them.
//
// Each rank signs in before MPI_Init, which in practice waits for all ranks, and reads the others'
// entries after it. A rank that is missed only gets no rings, and leaves no CPU provably spare.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "progress/job/agreement.hpp"
#include "progress/thread/bell.hpp"

namespace overlap::progress {

// What a rank tells the others once MPI is initialised.
struct Card {
  int rank = 0;                     // In MPI_COMM_WORLD.
  bool rings = false;               // It takes part in the doorbell.
  bool has_threads = false;         // It asked for MPI_THREAD_MULTIPLE.
  bool refuses = false;             // It has a bad setting.
  std::array<char, 1024> cpus{};    // Empty if they are unknown, or do not fit.
  std::array<char, 4096> report{};  // Where it wants one.
};

// Never destroyed, since the bells must last as long as the process. No step fails: a rank that
// cannot reach the others is alone on its roll.
class Roll {
 public:
  struct Member {
    const Card* card;
    Bell* bell;
  };

  // Before MPI_Init. Without a `job`, this rank stays alone.
  explicit Roll(const std::string& job);
  // After it. Waits, for a moment at most, for the cards of those who signed in.
  void exchange(const Card& own);

  [[nodiscard]] Bell& own_bell() const;
  // In rank order, with this rank.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  // The system's error, if other ranks were there but could not be reached.
  [[nodiscard]] int error() const { return error_; }
  // The same for all members, and unused at first.
  [[nodiscard]] std::span<Agreement> agreements() const;
  // True for one of the node's ranks that ask about the same text.
  bool first_to_say(const std::string& text);

 private:
  struct Seat;
  struct Hall;
  Hall* open_hall(const std::string& job);
  Hall* create_hall();

  int listener_ = -1;
  int file_ = -1;
  int error_ = 0;
  Hall* hall_ = nullptr;
  Seat* own_ = nullptr;
  std::vector<Member> members_;
};

}  // namespace overlap::progress
