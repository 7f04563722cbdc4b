add_library(overlap_placement STATIC cpu_set.cpp machine.cpp offload.cpp)
target_link_libraries(overlap_placement PUBLIC overlap_support PkgConfig::hwloc Threads::Threads
                                               ${CMAKE_DL_LIBS})
# Alone in its object file, so that the preload does not bring hwloc into every shell.
set_source_files_properties(machine.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(OVERLAP_PROGRAMS)
  add_subdirectory(bind)
endif()
