// The ranks of this node that have the library, found without MPI: a collective of ours would meet
// the program's own on any rank that lacks it.
//
// Each rank signs in before MPI_Init, which in practice waits for all ranks, and reads the others'
// entries after it. A rank that is missed only gets no rings, and leaves no CPU provably spare.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "progress/node/bell.hpp"

namespace overlap::progress {

// What a rank tells the others once MPI is initialised.
struct RankInfo {
  int rank = 0;                     // In MPI_COMM_WORLD.
  bool rings = false;               // It takes part in the doorbell.
  bool refuses = false;             // It has a bad setting.
  std::array<char, 1024> cpus{};    // Empty if they are unknown, or do not fit.
  std::array<char, 4096> report{};  // Where it wants one.
};

template <std::size_t size>
void write_if_it_fits(const std::string& text, std::array<char, size>& field) {
  if (text.size() < size) text.copy(field.data(), size);
}

// Never destroyed, since the bells must last as long as the process. No step fails: a rank that
// cannot reach the others is the only member.
class NodeRegistry {
 public:
  struct Member {
    const RankInfo* info;
    Bell* bell;
  };

  // Before MPI_Init. Without a `job`, this rank stays alone.
  explicit NodeRegistry(const std::string& job);
  // After it. Waits, for a moment at most, for the entries of those who signed in.
  void exchange(const RankInfo& own);

  [[nodiscard]] Bell& own_bell() const;
  // In rank order, with this rank.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  // The system's error, if there was one.
  [[nodiscard]] int error() const { return error_; }
  // True for one of the node's ranks that ask about the same text.
  bool first_to_say(const std::string& text);

 private:
  struct Entry;
  struct Table;
  void invite_callers(int file);

  int listener_ = -1, parent_ = -1;  // Sockets.
  int error_ = 0;
  Table* table_ = nullptr;
  Entry* own_ = nullptr;
  std::vector<Member> members_;
};

}  // namespace overlap::progress
