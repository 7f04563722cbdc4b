add_library(overlap_placement STATIC cpu_set.cpp local_rank.cpp machine.cpp)
target_link_libraries(overlap_placement PUBLIC PkgConfig::hwloc)

if(OVERLAP_PROGRAMS)
  add_subdirectory(bind)
endif()
