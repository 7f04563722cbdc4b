include(generate.cmake)
overlap_generate_wrappers("${CMAKE_CURRENT_BINARY_DIR}/wrappers.inc")

# The parts that need no MPI, so that tests can reach them.
add_library(preload_core STATIC plea.cpp)

overlap_library(progress_preload EXPORTS exports.map
                SOURCES lifecycle.cpp mpi_library.cpp neighbours.cpp open_mpi_locks.cpp
                        requests.cpp sessions.cpp traffic.cpp windows.cpp wrappers.cpp
                        ../mpi_poll.cpp ../../support/node.cpp)
target_include_directories(progress_preload PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(progress_preload PRIVATE OMPI_OMIT_MPI1_COMPAT_DECLS=0)
target_compile_options(progress_preload PRIVATE
                       "SHELL:-include progress/preload/mpi_library.hpp")
# Shells and launchers load this library too, so it brings in neither MPI nor libprogress.
target_link_libraries(progress_preload PRIVATE preload_core progress_core mpi_headers)
target_link_options(progress_preload PRIVATE "LINKER:-z,defs,--as-needed")
# One file of wrappers takes as long to compile as the rest together.
set_source_files_properties(wrappers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(progress_preload PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(progress_preload progress)

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS progress_preload LIBRARY DESTINATION lib)
endif()
if(OVERLAP_PROGRAMS)
  overlap_program(progress_run SOURCES progress_run.cpp LIBRARIES overlap_placement)
  target_link_options(progress_run PRIVATE "LINKER:--as-needed")
  add_dependencies(progress_run progress_preload)
endif()
