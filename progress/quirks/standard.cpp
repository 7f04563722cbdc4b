// The standard ABI of MPI 5, and MPIs that we do not know. Either may be any implementation, so
// this assumes the least.
#include "progress/loader/library.hpp"
#include "progress/quirks/quirks.hpp"

namespace overlap::quirks {
namespace {

class BothPolls final : public Poll {
 public:
  void operator()() override {
    probe_();
    test_();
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

bool multiple_is_harmless() { return true; }

const char* own_thread_variable() { return nullptr; }

std::string advice_on_threads() { return {}; }

std::string second_thread_hazard() { return {}; }

void relax_locks() {}

bool file_requests_need_tests() { return true; }

std::unique_ptr<Poll> make_poll() { return std::make_unique<BothPolls>(); }

void prepare_finalize() {}

}  // namespace overlap::quirks
