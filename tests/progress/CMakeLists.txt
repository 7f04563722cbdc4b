overlap_gtest(progress_test SOURCES settings_test.cpp wait_policy_test.cpp LIBRARIES progress_core)

# ThreadSanitizer sees only what was compiled for it, and excludes the other sanitizers.
if(NOT OVERLAP_SANITIZE)
  get_target_property(core progress_core SOURCES)
  list(TRANSFORM core PREPEND "${PROJECT_SOURCE_DIR}/progress/")
  overlap_gtest(progress_tsan_test SOURCES engine_test.cpp ${core} LIBRARIES overlap_placement)
  target_compile_options(progress_tsan_test PRIVATE -fsanitize=thread -g1)
  target_link_options(progress_tsan_test PRIVATE -fsanitize=thread)
endif()

# A race that is a few instructions wide shows only in optimised code, on two free cores.
overlap_gtest(bell_test SOURCES bell_test.cpp)
target_compile_options(bell_test PRIVATE -O1)
set_tests_properties(bell_test PROPERTIES PROCESSORS 2)

add_executable(progress_scenario scenarios/main.cpp scenarios/calls.cpp scenarios/faults.cpp
                                 scenarios/traffic.cpp)
target_link_libraries(progress_scenario PRIVATE progress MPI::MPI_CXX overlap_placement)
overlap_pytest(progress_calls FILES test_calls.py LABELS mpi sanitize)
overlap_pytest(progress_faults FILES test_faults.py LABELS mpi sanitize)
set_tests_properties(progress_faults PROPERTIES TIMEOUT 7200)  # For the soak.

add_library(slow_barrier MODULE slow_barrier.cpp)
target_link_libraries(slow_barrier PRIVATE mpi_headers MPI::MPI_C)
