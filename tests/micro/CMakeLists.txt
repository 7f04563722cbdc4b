overlap_gtest(micro_test
  SOURCES cli/parse_test.cpp job/job_test.cpp measure/budget_test.cpp measure/clock_model_test.cpp
          measure/ranks_test.cpp measure/statistics_test.cpp measure/summary_test.cpp
          report/matrix_table_test.cpp report/run_folder_test.cpp
  LIBRARIES micro_core)
target_compile_definitions(micro_test PRIVATE
                           SHOWN_OVERLAPS="${PROJECT_SOURCE_DIR}/tests/support/shown_overlaps.csv")

# For LD_PRELOAD: MPIs and libraries with a fault, or with a feature that the real one lacks. The
# last two are for the benchmarks to load.
foreach(name aware_mpi corrupting_mpi dropping_mpi lacking_mpi no_work rival_mpi test_pattern
             test_strategy)
  add_library(${name} MODULE shims/${name}.cpp)
  target_link_libraries(${name} PRIVATE mpi_headers MPI::MPI_C)
endforeach()
target_compile_options(lacking_mpi PRIVATE -O2)
target_link_libraries(aware_mpi PRIVATE stand_in_runtime)
add_library(stand_in_nccl MODULE "${PROJECT_SOURCE_DIR}/tests/gpu/stand_in/nccl.cpp")
target_link_libraries(stand_in_nccl PRIVATE stand_in_runtime mpi_headers MPI::MPI_C)
add_library(stopless_strategy MODULE shims/test_strategy.cpp)
target_compile_definitions(stopless_strategy PRIVATE WITHOUT_STOP)
target_link_libraries(stopless_strategy PRIVATE mpi_headers progress)
add_library(example_strategy MODULE "${PROJECT_SOURCE_DIR}/examples/strategy.c")
target_link_libraries(example_strategy PRIVATE MPI::MPI_C Threads::Threads)
add_library(halo MODULE "${PROJECT_SOURCE_DIR}/examples/halo3d.c")
target_include_directories(halo PRIVATE "${PROJECT_BINARY_DIR}/include")
target_link_libraries(halo PRIVATE MPI::MPI_C)

overlap_pytest(rma FILES programs/test_rma.py LABELS mpi sanitize)
overlap_pytest(micro FILES programs/test_coll.py programs/test_compute.py programs/test_failures.py
               programs/test_passive.py programs/test_pattern.py programs/test_pt2pt.py
               programs/test_stand_in.py programs/test_strategies.py programs/test_waits.py LABELS mpi)
overlap_pytest(micro_alone FILES programs/test_transfer.py programs/test_usage.py test_folders.py
               LABELS unit)
overlap_pytest(benchmarks_on_hardware FILES programs/test_hardware.py LABELS gpu)
set_tests_properties(benchmarks_on_hardware PROPERTIES SKIP_REGULAR_EXPRESSION
                     "\n[0-9]+ skipped in")
