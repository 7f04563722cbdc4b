# libprogress rewrites the dynamic linker's tables and relies on each architecture's relocations and
# calling convention, so a build for an untried one could fail in ways that no compiler reports.
include(CheckCSourceCompiles)
check_c_source_compiles("
  #if !defined(__linux__) || !defined(__LP64__) || !(defined(__x86_64__) || defined(__AARCH64EL__))
  #error
  #endif
  int main(void) { return 0; }" OVERLAP_KNOWN_PLATFORM)
if(NOT OVERLAP_KNOWN_PLATFORM OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|aarch64|arm64)?$")
  unset(OVERLAP_KNOWN_PLATFORM CACHE)
  message(FATAL_ERROR "Overlap runs only on 64-bit Linux for x86-64 or little-endian aarch64, but "
                      "this build is for something else: ${CMAKE_SYSTEM_NAME} on "
                      "${CMAKE_SYSTEM_PROCESSOR}, with ${CMAKE_C_COMPILER} ${CMAKE_C_FLAGS}")
endif()
