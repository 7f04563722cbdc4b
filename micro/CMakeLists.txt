# Each folder may include only those before it: cli, job, ops, measure, report, programs.

set(facts "${CMAKE_CURRENT_BINARY_DIR}/build_facts.cpp")
add_custom_target(micro_facts BYPRODUCTS "${facts}" VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DLAUNCHER=${OVERLAP_MPIEXEC}"
          "-DOUTPUT=${facts}" -P "${CMAKE_CURRENT_SOURCE_DIR}/job/build_facts.cmake")

# The parts that need no MPI, so that tests can reach them.
add_library(micro_core STATIC
  cli/command_line.cpp cli/flags.cpp cli/gpu_flags.cpp cli/mode.cpp cli/parse.cpp
  job/host.cpp job/job.cpp job/threads.cpp job/variables.cpp "${facts}"
  ops/case.cpp
  measure/advice.cpp measure/limits.cpp measure/ranks.cpp measure/statistics.cpp measure/summary.cpp
  measure/verdict.cpp
  report/columns.cpp report/csv.cpp report/json.cpp report/matrix_table.cpp report/output_file.cpp
  report/passive_table.cpp report/progress_bar.cpp report/run_folder.cpp report/sweep_table.cpp
  report/text.cpp report/uti.cpp report/waits_table.cpp)
add_dependencies(micro_core micro_facts)
target_link_libraries(micro_core PUBLIC fmt::fmt overlap_gpu overlap_placement
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
target_compile_options(micro_core PRIVATE ${OVERLAP_UNTIMED})
set_source_files_properties("${facts}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(micro_harness STATIC
  job/accelerator.cpp job/library.cpp job/mpi.cpp job/survey.cpp ../progress/loader/patch.cpp
  ops/buffer.cpp ops/collectives.cpp ops/elements.cpp ops/epoch.cpp ops/pt2pt.cpp ops/rma.cpp
  ops/traffic.cpp ops/user_pattern.cpp ops/waits.cpp ops/window.cpp
  measure/beside_compute.cpp measure/compute.cpp measure/link_check.cpp measure/memory_work.cpp
  measure/modes.cpp measure/passive.cpp measure/plain.cpp measure/sampler.cpp measure/session.cpp
  measure/start_line.cpp measure/strategy.cpp measure/sweep.cpp measure/waits.cpp
  programs/program.cpp programs/requirements.cpp)
target_link_libraries(micro_harness PUBLIC micro_core overlap_node progress ndelay
                      PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
overlap_stage(pattern.h include/overlap/pattern.h)

foreach(name rma passive waits pt2pt coll pattern transfer)
  overlap_program(overlap_${name} SOURCES programs/overlap_${name}.cpp LIBRARIES micro_harness)
endforeach()
target_sources(overlap_transfer PRIVATE ops/copy.cpp)
target_link_libraries(overlap_transfer PRIVATE PkgConfig::numa OpenMP::OpenMP_CXX)

add_subdirectory(programs/loops)
add_subdirectory(programs/stack_probe)
