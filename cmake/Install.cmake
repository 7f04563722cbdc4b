# What the tools and tests need to know about this build.
configure_file(cmake/build.json.in share/overlap/build.json @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/share/overlap/build.json" DESTINATION share/overlap)

configure_file(cmake/modulefile.in share/modulefiles/overlap/${PROJECT_VERSION} @ONLY)
install(DIRECTORY "${PROJECT_BINARY_DIR}/share/modulefiles" DESTINATION share)

# As source, since a compiled Fortran module suits only one compiler.
overlap_stage(progress/progress.f90 include/progress/progress.f90)
overlap_stage(delay/delay.f90 include/delay/delay.f90)

include(cmake/Export.cmake)
include(cmake/PkgConfig.cmake)

if(OVERLAP_PROGRAMS)
  # Together, so that the pages' links to the examples hold.
  install(DIRECTORY docs examples DESTINATION share/overlap)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()
