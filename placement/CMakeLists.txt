add_library(overlap_placement STATIC cpu_set.cpp machine.cpp offload.cpp)
target_link_libraries(overlap_placement PUBLIC overlap_support PkgConfig::hwloc Threads::Threads
                                               ${CMAKE_DL_LIBS})

if(OVERLAP_PROGRAMS)
  add_subdirectory(bind)
endif()
