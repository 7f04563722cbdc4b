# Settings that every target shares. The build tree is laid out like an installed prefix
# (bin, lib, include, share), so tests and scripts treat the two alike.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and looking for them preprocesses every file once more.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>")
if(OVERLAP_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${OVERLAP_SANITIZE}>"
                      "$<$<COMPILE_LANGUAGE:C,CXX>:-fno-sanitize-recover=all>")
  add_link_options("-fsanitize=${OVERLAP_SANITIZE}")
endif()
# The option for code that is slow to compile, and is never timed.
set(OVERLAP_UNTIMED $<$<NOT:$<CONFIG:Debug>>:-O1>)
include_directories("${PROJECT_SOURCE_DIR}")
add_compile_definitions(OVERLAP_VERSION="${PROJECT_VERSION}")

# overlap_stage(SOURCE DESTINATION [EXECUTABLE]): puts a file at DESTINATION, relative to both the
# build tree and the install prefix.
function(overlap_stage source destination)
  configure_file("${source}" "${PROJECT_BINARY_DIR}/${destination}" COPYONLY)
  cmake_path(GET destination PARENT_PATH folder)
  if("EXECUTABLE" IN_LIST ARGN)
    install(PROGRAMS "${PROJECT_BINARY_DIR}/${destination}" DESTINATION "${folder}")
  else()
    install(FILES "${PROJECT_BINARY_DIR}/${destination}" DESTINATION "${folder}")
  endif()
endfunction()

# overlap_program(NAME SOURCES ... LIBRARIES ...): an installed program.
function(overlap_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  # Not for libraries, which need none of ours: valgrind reports an error in the loader's reading of
  # $ORIGIN, and would blame the user's program.
  set_property(TARGET ${name} PROPERTY INSTALL_RPATH "$ORIGIN/../lib" ${CMAKE_INSTALL_RPATH})
  install(TARGETS ${name} RUNTIME DESTINATION bin)
endfunction()

# overlap_library(NAME EXPORTS MAP_FILE SOURCES ...): an installed shared library that exports only
# what its linker version script lists.
function(overlap_library name)
  cmake_parse_arguments(arg "" "EXPORTS" "SOURCES" ${ARGN})
  add_library(${name} SHARED ${arg_SOURCES})
  set(map "${CMAKE_CURRENT_SOURCE_DIR}/${arg_EXPORTS}")
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                        LINK_DEPENDS "${map}")
  target_link_options(${name} PRIVATE "LINKER:--version-script=${map}")
endfunction()

# overlap_publish(NAME HEADERS ...): lets other projects link a library as Overlap::NAME.
function(overlap_publish name)
  cmake_parse_arguments(arg "" "" "HEADERS" ${ARGN})
  add_library(Overlap::${name} ALIAS ${name})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  foreach(header IN LISTS arg_HEADERS)
    overlap_stage(${header} include/${folder}/${header})
  endforeach()
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>"
                             "$<INSTALL_INTERFACE:include>")
  install(TARGETS ${name} EXPORT OverlapTargets LIBRARY DESTINATION lib)
endfunction()
