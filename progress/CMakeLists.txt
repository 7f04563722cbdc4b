include(wrappers/generate.cmake)

# The parts that need no MPI, so that every ABI's library shares them, and tests can reach them.
add_library(progress_thread STATIC base/thread.cpp node/bell.cpp node/doorbell.cpp node/loan.cpp
            thread/gate.cpp thread/policy.cpp thread/progress_thread.cpp thread/sleeper.cpp
            thread/spinner.cpp)
target_link_libraries(progress_thread PUBLIC Threads::Threads)
add_library(progress_core STATIC loader/patch.cpp node/notices.cpp node/registry.cpp base/settings.cpp
            report/figures.cpp report/lateness.cpp report/log.cpp report/places.cpp report/report.cpp
            report/stack.cpp thread/rank_state.cpp thread/veto.cpp tracking/tracker.cpp wake/fabric.cpp)
target_link_libraries(progress_core PUBLIC progress_thread overlap_cpus
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_compile_options(progress_core PRIVATE ${OVERLAP_UNTIMED})
# A handler's exception passes through these, and the program's unwinder may not be the one that our
# private C++ run time expects. So they give it nothing to do.
set_source_files_properties(wrappers/call.cpp wrappers/handlers.cpp wrappers/newer_calls.cpp
                            wrappers/wrappers.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-exceptions)

# The library for one ABI. It is compiled against an MPI's header but not linked to that MPI, so it
# serves any with the same ABI, however the program has loaded it.
function(overlap_runtime target abi)
  set(quirks quirks/mpich.cpp quirks/mpich_finalize.cpp)
  if(abi STREQUAL "openmpi")
    set(quirks quirks/openmpi.cpp)
  endif()
  # Named by the ABI, so that a compiler cache serves a build in which another MPI comes first.
  set(objects progress_for_${abi})
  add_library(${objects} OBJECT
    process/api.cpp process/lifetime.cpp process/loads.cpp process/node.cpp process/session.cpp
    process/worker.cpp loader/library.cpp node/cpus.cpp ../support/node.cpp
    ${quirks} quirks/ucx_flush.cpp
    report/delivery.cpp report/recorder.cpp report/reporter.cpp
    tracking/destructors.cpp tracking/neighbours.cpp
    wake/descriptors.cpp wake/libfabric.cpp wake/sources.cpp wake/ucx.cpp
    wrappers/call.cpp wrappers/handlers.cpp wrappers/newer_calls.cpp wrappers/wrappers.cpp)
  overlap_generate_wrappers("${CMAKE_CURRENT_BINARY_DIR}/${abi}/wrappers.inc"
                            "${OVERLAP_HEADER_${abi}}")
  target_include_directories(${objects} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${abi}")
  target_compile_definitions(${objects} PRIVATE OVERLAP_ABI="${abi}")
  target_compile_options(${objects} PRIVATE ${OVERLAP_FLAGS_${abi}}
                         "SHELL:-include progress/quirks/mpi.hpp")
  target_link_libraries(${objects} PRIVATE progress_core)

  overlap_library(${target} EXPORTS exports.map)
  target_link_libraries(${target} PRIVATE ${objects} progress_core)
  # The wrappers, the thread and the exit handler must outlive a dlclose.
  target_link_options(${target} PRIVATE "LINKER:-z,nodelete,-Bsymbolic-functions,--gc-sections")
  if(NOT OVERLAP_SANITIZE)
    # A program may load newer ones later, as Python's packages do, and ours would shadow them.
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc "LINKER:-z,defs")
  endif()
endfunction()

overlap_runtime(progress ${OVERLAP_MPI_ABI})
target_link_libraries(progress INTERFACE MPI::MPI_C)
overlap_publish(progress HEADERS progress.h progress.hpp)

set(overlap_runtimes progress)
foreach(abi IN LISTS OVERLAP_EXTRA_ABIS)
  overlap_runtime(progress-${abi} ${abi})
  set_property(TARGET progress-${abi} PROPERTY VERSION)
  set_property(TARGET progress-${abi} PROPERTY SOVERSION)
  set_property(TARGET progress-${abi} PROPERTY LIBRARY_OUTPUT_DIRECTORY
               "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/overlap")
  install(TARGETS progress-${abi} LIBRARY DESTINATION lib/overlap)
  list(APPEND overlap_runtimes progress-${abi})
endforeach()
string(JOIN " " overlap_abi_names ${OVERLAP_MPI_ABI} ${OVERLAP_EXTRA_ABIS})

add_subdirectory(preload)
