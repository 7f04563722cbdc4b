overlap_library(progress_preload EXPORTS exports.map SOURCES entry.cpp)
target_compile_definitions(progress_preload PRIVATE OVERLAP_OWN_ABI="${OVERLAP_MPI_ABI}"
                           OVERLAP_ABIS="${overlap_abi_names}")
# It runs before a sanitizer has started, and without optimisation would need the C++ library.
target_compile_options(progress_preload PRIVATE -O2 -fno-sanitize=all -fno-exceptions)
target_link_options(progress_preload PRIVATE -fno-sanitize=all
                    "LINKER:-z,defs,--as-needed,-Bsymbolic-functions")
# No program refers to it, so a linker would take it for unneeded. The flag stands among the
# libraries, because an MPI's own options may say the opposite.
target_link_libraries(progress_preload PRIVATE ${CMAKE_DL_LIBS}
                      INTERFACE -Wl,--no-as-needed $<TARGET_LINKER_FILE:Overlap::preload> progress)
set_target_properties(progress_preload PROPERTIES EXPORT_NAME preload)
add_dependencies(progress_preload ${overlap_runtimes})
add_library(Overlap::preload ALIAS progress_preload)
install(TARGETS progress_preload EXPORT OverlapTargets LIBRARY DESTINATION lib)

if(OVERLAP_PROGRAMS)
  overlap_program(progress_run SOURCES progress_run.cpp LIBRARIES overlap_support)
  target_link_options(progress_run PRIVATE "LINKER:--as-needed")
  add_dependencies(progress_run progress_preload)
endif()
