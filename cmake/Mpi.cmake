# Finds one MPI and the launcher that belongs to it.
# Sets OVERLAP_MPI_FAMILY (mpich, openmpi or other) and OVERLAP_MPIEXEC.

# Given one wrapper compiler, FindMPI would take the others from the system's default MPI.
function(overlap_mpi_sibling variable tool)
  foreach(known MPI_C_COMPILER MPI_CXX_COMPILER)
    if(${variable} OR NOT ${known})
      continue()
    endif()
    find_program(path "${${known}}" NO_CACHE)
    if(path MATCHES "^(.*/)mpi(cc|cxx|c\\+\\+|CC)([^/]*)$")
      set(sibling "${CMAKE_MATCH_1}${tool}${CMAKE_MATCH_3}")
      if(EXISTS "${sibling}")
        set(${variable} "${sibling}" CACHE FILEPATH "The ${tool} of the chosen MPI" FORCE)
      endif()
    endif()
    unset(path)
  endforeach()
endfunction()

overlap_mpi_sibling(MPI_C_COMPILER mpicc)
overlap_mpi_sibling(MPI_CXX_COMPILER mpicxx)
overlap_mpi_sibling(MPI_Fortran_COMPILER mpif90)
overlap_mpi_sibling(MPIEXEC_EXECUTABLE mpiexec)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 REQUIRED COMPONENTS C CXX)
overlap_mpi_sibling(MPI_Fortran_COMPILER mpif90)

include(CheckSymbolExists)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
check_symbol_exists(OPEN_MPI mpi.h OVERLAP_MPI_IS_OPENMPI)
check_symbol_exists(MPICH_VERSION mpi.h OVERLAP_MPI_IS_MPICH)
cmake_pop_check_state()

if(OVERLAP_MPI_IS_OPENMPI)
  set(OVERLAP_MPI_FAMILY openmpi)
elseif(OVERLAP_MPI_IS_MPICH)
  set(OVERLAP_MPI_FAMILY mpich)
else()
  set(OVERLAP_MPI_FAMILY other)
endif()

set(OVERLAP_MPIEXEC "${MPIEXEC_EXECUTABLE}")
if(NOT OVERLAP_MPIEXEC)
  set(OVERLAP_MPIEXEC mpiexec)
endif()
