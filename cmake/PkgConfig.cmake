# The pkg-config files. They find the prefix from their own place, so it can move.

function(overlap_pkg_config name description cflags libs)
  list(JOIN cflags " " cflags)
  list(JOIN libs " " libs)
  string(REPLACE "-" "_" library ${name})
  configure_file(cmake/library.pc.in lib/pkgconfig/${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc" DESTINATION lib/pkgconfig)
endfunction()

# Flags, not Requires: many MPIs have no pkg-config file, and `mpi.pc` is the system's default.
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_includes)
list(TRANSFORM overlap_mpi_definitions PREPEND -D OUTPUT_VARIABLE mpi_defines)
set(mpi_libs "")
foreach(library IN LISTS MPI_C_LIBRARIES)
  if(NOT library MATCHES "^(.*)/lib([^/]+)\\.(so|a)$")
    list(APPEND mpi_libs "${library}")
  elseif(CMAKE_MATCH_1 IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND mpi_libs -l${CMAKE_MATCH_2})
  else()
    list(APPEND mpi_libs -L${CMAKE_MATCH_1} -Wl,-rpath,${CMAKE_MATCH_1} -l${CMAKE_MATCH_2})
  endif()
endforeach()

overlap_pkg_config(progress "Asynchronous progress for MPI (${OVERLAP_MPI_FAMILY})"
                   "${mpi_includes};${mpi_defines}" "${mpi_libs}")
overlap_pkg_config(progress-preload "Progress for every MPI call (${OVERLAP_MPI_FAMILY})"
                   "${mpi_includes};${mpi_defines}"
                   "-Wl,--push-state,--no-as-needed;-lprogress_preload;-lprogress;${mpi_libs};-Wl,--pop-state")
overlap_pkg_config(ndelay "Compute as a fixed amount of work" "" "")
