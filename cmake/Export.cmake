# The CMake package, for find_package(Overlap).

# This build's MPI, by its paths. MPI::MPI_C would be looked up again in the user's project, where
# it can be another MPI, or be missing because the project has no C.
add_library(overlap_mpi INTERFACE)
set_target_properties(overlap_mpi PROPERTIES EXPORT_NAME mpi)
target_include_directories(overlap_mpi SYSTEM INTERFACE ${MPI_C_INCLUDE_DIRS})
# Without these, mpi.h makes a C++ program need the library of MPI's removed C++ bindings.
set(overlap_mpi_definitions ${MPI_C_COMPILE_DEFINITIONS} MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
target_compile_definitions(overlap_mpi INTERFACE ${overlap_mpi_definitions})
foreach(property INTERFACE_COMPILE_OPTIONS INTERFACE_LINK_OPTIONS)
  get_property(value TARGET MPI::MPI_C PROPERTY ${property})
  set_property(TARGET overlap_mpi PROPERTY ${property} "${value}")
endforeach()
target_link_libraries(overlap_mpi INTERFACE ${MPI_C_LIBRARIES})
install(TARGETS overlap_mpi EXPORT OverlapTargets)

get_target_property(interface progress INTERFACE_LINK_LIBRARIES)
list(TRANSFORM interface REPLACE "^MPI::MPI_C$" overlap_mpi)
set_property(TARGET progress PROPERTY INTERFACE_LINK_LIBRARIES ${interface})

if(NOT PROJECT_IS_TOP_LEVEL)
  set(Overlap_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include" CACHE INTERNAL "As find_package sets it")
endif()

foreach(language C CXX Fortran)
  if(MPI_${language}_COMPILER)
    find_program(overlap_mpi_${language} "${MPI_${language}_COMPILER}" NO_CACHE)
  endif()
endforeach()

include(CMakePackageConfigHelpers)
install(EXPORT OverlapTargets NAMESPACE Overlap:: DESTINATION lib/cmake/Overlap)
configure_file(cmake/OverlapConfig.cmake.in OverlapConfig.cmake @ONLY)
write_basic_package_version_file(OverlapConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/OverlapConfig.cmake"
              "${PROJECT_BINARY_DIR}/OverlapConfigVersion.cmake" DESTINATION lib/cmake/Overlap)
