cmake_minimum_required(VERSION 3.22)
project(Overlap VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Asynchronous progress for MPI, and benchmarks that measure overlap")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(OVERLAP_PROGRAMS "Build the benchmarks and tools, not only the libraries"
       ${PROJECT_IS_TOP_LEVEL})
set(OVERLAP_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
endif()
# Most of the time of a build, and of clang-tidy, goes into reading the same headers again.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

include(cmake/Platform.cmake)
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(support)
add_subdirectory(placement)
add_subdirectory(delay)
add_subdirectory(progress)
if(OVERLAP_PROGRAMS)
  add_subdirectory(gpu)
  add_subdirectory(micro)
  include(scripts/link.cmake)
  add_subdirectory(scripts)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING AND OVERLAP_PROGRAMS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
