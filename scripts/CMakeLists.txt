overlap_stage(overlap bin/overlap EXECUTABLE)
include(python.cmake)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     overlap_tools/*.py)
foreach(module IN LISTS modules)
  overlap_stage("${module}" "share/overlap/python/${module}")
endforeach()
overlap_stage(../support/launchers.json share/overlap/support/launchers.json)
overlap_stage(../support/harmless_variables.json share/overlap/support/harmless_variables.json)
