overlap_generate_front("${CMAKE_CURRENT_BINARY_DIR}/front.inc")

overlap_library(progress_preload EXPORTS front/exports.map
                SOURCES front/by_caller.cpp front/choice.cpp front/forward.cpp)
target_include_directories(progress_preload PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(progress_preload PRIVATE OVERLAP_OWN_ABI="${OVERLAP_MPI_ABI}"
                           OVERLAP_ABIS="${overlap_abi_names}")
# Its functions must end in jumps in every kind of build, and run before a sanitizer has started.
target_compile_options(progress_preload PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all
                       -fno-exceptions -fno-threadsafe-statics -fno-builtin)
target_link_options(progress_preload PRIVATE -fno-sanitize=all
                    "LINKER:-z,defs,--as-needed,-Bsymbolic-functions")
# It defines nearly every MPI call, so a linker would take MPI itself for unneeded. The flag stands
# among the libraries, because an MPI's own options may say the opposite.
target_link_libraries(progress_preload PRIVATE ${CMAKE_DL_LIBS}
                      INTERFACE -Wl,--no-as-needed progress)
# forward.cpp declares the C library's functions in its own way.
set_target_properties(progress_preload PROPERTIES EXPORT_NAME preload UNITY_BUILD OFF
                      BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(progress_preload ${overlap_runtimes})
add_library(Overlap::preload ALIAS progress_preload)
install(TARGETS progress_preload EXPORT OverlapTargets LIBRARY DESTINATION lib)

if(OVERLAP_PROGRAMS)
  overlap_program(progress_run SOURCES progress_run.cpp LIBRARIES overlap_support)
  target_link_options(progress_run PRIVATE "LINKER:--as-needed")
  add_dependencies(progress_run progress_preload)
endif()
