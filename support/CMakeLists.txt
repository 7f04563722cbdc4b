include(launchers.cmake)
add_library(overlap_support STATIC job_id.cpp launchers.cpp processes.cpp)
target_include_directories(overlap_support PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

# Compiled against MPI but not linked to it, as the preload needs.
add_library(mpi_headers INTERFACE)
target_include_directories(mpi_headers SYSTEM INTERFACE ${MPI_C_INCLUDE_DIRS})
target_compile_definitions(mpi_headers INTERFACE ${MPI_C_COMPILE_DEFINITIONS} MPICH_SKIP_MPICXX
                                                 OMPI_SKIP_MPICXX)

add_library(overlap_node STATIC node.cpp)
target_link_libraries(overlap_node PUBLIC mpi_headers overlap_support)
