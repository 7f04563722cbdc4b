# The parts that need no MPI, so that tests can reach them.
add_library(micro_core STATIC
  harness/buffer.cpp harness/command_line.cpp harness/gpu_flags.cpp harness/host.cpp harness/job.cpp
  harness/options.cpp harness/parse.cpp harness/progress_bar.cpp harness/results.cpp
  harness/statistics.cpp harness/summary.cpp
  harness/report/columns.cpp harness/report/csv.cpp harness/report/json.cpp
  harness/report/matrix_table.cpp harness/report/passive_table.cpp harness/report/run_folder.cpp
  harness/report/sweep_table.cpp harness/report/text.cpp harness/report/uti.cpp)
target_link_libraries(micro_core PUBLIC fmt::fmt overlap_gpu overlap_placement
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_library(micro_harness STATIC
  harness/accelerator.cpp harness/modes.cpp harness/mpi.cpp harness/passive.cpp harness/plain.cpp
  harness/program.cpp harness/sampler.cpp harness/session.cpp harness/survey.cpp harness/sweep.cpp)
target_link_libraries(micro_harness PUBLIC micro_core overlap_node progress ndelay
                      PRIVATE OpenMP::OpenMP_CXX)

add_library(micro_rma STATIC ops/rma.cpp ops/window.cpp rma_flags.cpp)
target_link_libraries(micro_rma PUBLIC micro_harness)

add_library(micro_traffic STATIC ops/collectives.cpp ops/pt2pt.cpp ops/traffic.cpp)
target_link_libraries(micro_traffic PUBLIC micro_harness)

overlap_program(overlap_rma SOURCES overlap_rma.cpp LIBRARIES micro_rma)
overlap_program(overlap_passive SOURCES overlap_passive.cpp LIBRARIES micro_rma)
overlap_program(overlap_pt2pt SOURCES overlap_pt2pt.cpp LIBRARIES micro_traffic)
overlap_program(overlap_coll SOURCES overlap_coll.cpp LIBRARIES micro_traffic)
overlap_program(overlap_transfer SOURCES overlap_transfer.cpp ops/copy.cpp
                LIBRARIES micro_harness PkgConfig::numa OpenMP::OpenMP_CXX)

# These are slow to compile, never timed, and seldom change.
set_source_files_properties(harness/command_line.cpp harness/report/json.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1)
