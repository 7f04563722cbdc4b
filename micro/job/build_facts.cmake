# Run at every build, since a commit changes no file that CMake watches. It takes SOURCE, LAUNCHER
# and OUTPUT, which it rewrites only if the text has changed.

set(commit "")
if(EXISTS "${SOURCE}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=40 --exclude=*
                  WORKING_DIRECTORY "${SOURCE}" OUTPUT_VARIABLE commit
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
cmake_path(GET LAUNCHER FILENAME launcher)
file(READ "${SOURCE}/support/harmless_variables.json" harmless)

file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
#include "micro/job/build_facts.hpp"

const char* const overlap::micro::kCommit = "@commit@";
const char* const overlap::micro::kLauncher = "@launcher@";
const char* const overlap::micro::kHarmlessVariables = R"json(@harmless@)json";
]])
