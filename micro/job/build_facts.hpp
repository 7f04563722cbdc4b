// What job/build_facts.cmake writes into the benchmarks as they are built.
#pragma once

namespace overlap::micro {

extern const char* const kCommit;             // Empty if the source is no Git checkout.
extern const char* const kLauncher;           // Of the build's MPI.
extern const char* const kHarmlessVariables;  // The text of support/harmless_variables.json.

}  // namespace overlap::micro
