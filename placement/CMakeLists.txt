add_library(overlap_placement STATIC cpu_set.cpp machine.cpp)
target_link_libraries(overlap_placement PUBLIC PkgConfig::hwloc)
