// The standard ABI of MPI 5, and MPIs that we do not know. Either may be any implementation, so
// this assumes the least.
#include "progress/loader/library.hpp"
#include "progress/quirks/quirks.hpp"

namespace overlap::quirks {
namespace {

class BothPolls final : public Poll {
 public:
  bool operator()() override {
    probe_();
    return test_();
  }

 private:
  ProbePoll probe_;
  TestPoll test_;
};

}  // namespace

const char* thread_level_variable() {
  return loader::mpi_version().starts_with("Open MPI") ? "OMPI_MPI_THREAD_LEVEL"
                                                       : "MPIR_CVAR_DEFAULT_THREAD_LEVEL";
}

void after_load(const loader::Object&) {}

const char* own_thread_variable() { return nullptr; }

std::string advice_on_threads() { return {}; }

std::string second_thread_hazard(bool) { return {}; }

void relax_locks() {}

void watch_engine() {}

std::unique_ptr<Poll> make_poll() { return std::make_unique<BothPolls>(); }

void prepare_finalize() {}

}  // namespace overlap::quirks
