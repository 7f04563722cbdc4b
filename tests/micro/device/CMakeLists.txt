add_library(aware_mpi MODULE aware_mpi.cpp)
target_link_libraries(aware_mpi PRIVATE stand_in_runtime MPI::MPI_CXX)

add_library(stand_in_nccl MODULE "${PROJECT_SOURCE_DIR}/tests/gpu/stand_in/nccl.cpp")
target_link_libraries(stand_in_nccl PRIVATE stand_in_runtime MPI::MPI_CXX)

overlap_pytest(device FILES test_stand_in.py LABELS mpi)
overlap_pytest(benchmarks_on_hardware FILES test_hardware.py LABELS gpu)
set_tests_properties(benchmarks_on_hardware PROPERTIES SKIP_REGULAR_EXPRESSION
                     "\n[0-9]+ skipped in")
