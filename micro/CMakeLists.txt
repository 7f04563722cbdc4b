# Each folder may include only those before it: cli, job, ops, measure, report, programs.

# The parts that need no MPI, so that tests can reach them.
add_library(micro_core STATIC
  cli/command_line.cpp cli/flags.cpp cli/gpu_flags.cpp cli/parse.cpp
  job/host.cpp job/job.cpp
  ops/case.cpp
  measure/statistics.cpp measure/summary.cpp measure/verdict.cpp
  report/columns.cpp report/csv.cpp report/json.cpp report/matrix_table.cpp report/passive_table.cpp
  report/progress_bar.cpp report/run_folder.cpp report/sweep_table.cpp report/text.cpp
  report/uti.cpp)
target_link_libraries(micro_core PUBLIC fmt::fmt overlap_gpu overlap_placement
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# These are slow to compile, never timed, and seldom change.
set_source_files_properties(cli/command_line.cpp report/json.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)

add_library(micro_harness STATIC
  job/accelerator.cpp job/mpi.cpp job/survey.cpp
  ops/buffer.cpp ops/collectives.cpp ops/pt2pt.cpp ops/rma.cpp ops/traffic.cpp ops/window.cpp
  measure/compute.cpp measure/memory_work.cpp measure/modes.cpp measure/passive.cpp
  measure/plain.cpp measure/sampler.cpp measure/session.cpp measure/sweep.cpp
  programs/program.cpp programs/requirements.cpp)
target_link_libraries(micro_harness PUBLIC micro_core overlap_node progress_preload ndelay
                      PRIVATE OpenMP::OpenMP_CXX)

foreach(name rma passive pt2pt coll transfer)
  overlap_program(overlap_${name} SOURCES programs/overlap_${name}.cpp LIBRARIES micro_harness)
endforeach()
target_sources(overlap_transfer PRIVATE ops/copy.cpp)
target_link_libraries(overlap_transfer PRIVATE PkgConfig::numa OpenMP::OpenMP_CXX)

add_subdirectory(programs/stack_probe)
