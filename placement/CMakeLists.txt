# libprogress uses these, and may bring no shared library into a program, so they need no hwloc.
add_library(overlap_cpus STATIC cpu_set.cpp offload.cpp)
target_link_libraries(overlap_cpus PUBLIC overlap_support Threads::Threads ${CMAKE_DL_LIBS})

if(OVERLAP_PROGRAMS)
  add_library(overlap_placement STATIC machine.cpp)
  target_link_libraries(overlap_placement PUBLIC overlap_cpus PkgConfig::hwloc)
  add_subdirectory(bind)
endif()
