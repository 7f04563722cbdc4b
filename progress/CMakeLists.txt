include(preload/interpose/generate.cmake)

# The parts that need no MPI, so that every ABI's library shares them, and tests can reach them.
add_library(progress_thread STATIC thread/descriptors.cpp thread/engine.cpp thread/policy.cpp
            thread/setup.cpp thread/sleeper.cpp)
target_link_libraries(progress_thread PUBLIC overlap_placement)
add_library(progress_core STATIC job/notices.cpp job/roll.cpp loader/objects.cpp
            preload/doorbell/waiter.cpp quirks/mpich_finalize.cpp quirks/ucx.cpp report/report.cpp
            settings.cpp thread/rank_state.cpp)
target_link_libraries(progress_core PUBLIC progress_thread
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Slow to compile, and never timed.
set_source_files_properties(report/report.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
# One file of wrappers takes as long to compile as the rest together.
set_source_files_properties(preload/interpose/wrappers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The runtime and the wrappers for one ABI. It is compiled against an MPI's header but not linked to
# that MPI, so it serves any with the same ABI, however the program has loaded it.
function(overlap_runtime target abi)
  set(quirks quirks/${abi}.cpp)
  if(abi STREQUAL "other")
    set(quirks quirks/standard.cpp)
  endif()
  overlap_library(${target} EXPORTS exports.map SOURCES
    api.cpp runtime.cpp runtime_thread.cpp job/survey.cpp loader/library.cpp report/delivery.cpp
    ../support/node.cpp ${quirks} preload/doorbell/neighbours.cpp
    preload/interpose/bypass.cpp preload/interpose/handlers.cpp preload/interpose/hooks.cpp
    preload/interpose/lifecycle.cpp preload/interpose/port.cpp preload/interpose/sessions.cpp
    preload/interpose/start_up.cpp preload/interpose/wrappers.cpp
    preload/tracking/destructors.cpp preload/tracking/files.cpp preload/tracking/requests.cpp
    preload/tracking/traffic.cpp preload/tracking/windows.cpp)
  overlap_generate_wrappers("${CMAKE_CURRENT_BINARY_DIR}/${abi}/wrappers.inc"
                            "${OVERLAP_HEADER_${abi}}")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${abi}")
  target_compile_definitions(${target} PRIVATE OVERLAP_ABI="${abi}")
  target_compile_options(${target} PRIVATE ${OVERLAP_FLAGS_${abi}}
                         "SHELL:-include progress/quirks/mpi.hpp")
  target_link_libraries(${target} PRIVATE progress_core)
  # The thread and the exit handler must outlive a dlclose.
  target_link_options(${target} PRIVATE "LINKER:-z,nodelete,-Bsymbolic-functions,--gc-sections")
  if(NOT OVERLAP_SANITIZE)
    # A program may load a newer C++ library later, as Python's packages do; ours would shadow it.
    target_link_options(${target} PRIVATE -static-libstdc++ "LINKER:-z,defs")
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
