# Labels: `mpi` tests depend on the MPI and run on each build; `unit` tests run on one.
# `sanitize` tests also run in the ASan build. `gpu` tests need a real GPU.

find_package(GTest)
if(NOT GTest_FOUND)
  message(WARNING "GoogleTest was not found, so the tests are not built "
                  "(-DBUILD_TESTING=OFF silences this)")
  return()
endif()
# The system's interpreter first: it owns the distribution's pytest and matplotlib.
find_program(OVERLAP_TEST_PYTHON python3 HINTS /usr/bin)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/lib")
# Test code is not timed, and compiles several times faster this way.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-O0>")

# overlap_gtest(NAME SOURCES ... LIBRARIES ...): a GoogleTest program that needs no launcher.
function(overlap_gtest name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE GTest::gtest_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS "unit;sanitize;gtest" TIMEOUT 300)
  set_property(GLOBAL APPEND PROPERTY OVERLAP_GTESTS ${name})
endfunction()

# overlap_pytest(NAME FILES ... LABELS ...): pytest files, run against this build tree.
function(overlap_pytest name)
  cmake_parse_arguments(arg "" "" "FILES;LABELS" ${ARGN})
  add_test(NAME ${name} COMMAND "${OVERLAP_TEST_PYTHON}" -B -m pytest -q ${arg_FILES}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT 1200
                       ENVIRONMENT "OVERLAP_TEST_BUILD=${PROJECT_BINARY_DIR}")
  if("mpi" IN_LIST arg_LABELS)
    # Ranks spin while they wait, so two jobs on the same cores take far longer than in turn.
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK cores PROCESSORS 2)
    # Reading the PCI bus is up to two thirds of a launch on a virtual machine.
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT HWLOC_COMPONENTS=-linuxio,-pci)
  endif()
endfunction()

add_subdirectory(gpu)
add_subdirectory(packaging)
add_subdirectory(support)
add_subdirectory(placement)
add_subdirectory(delay)
add_subdirectory(progress)
add_subdirectory(micro)
add_subdirectory(benchmarks)
add_subdirectory(scripts)

# overlap_guest_test(NAME LABEL FILE ...): pytest files, run in an emulated machine that has a verbs
# device and netem. Only `ctest -C fabric` runs these.
function(overlap_guest_test name label)
  add_test(NAME ${name} CONFIGURATIONS fabric WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
           COMMAND "${PROJECT_SOURCE_DIR}/scripts/fabric/guest" --timeout 1800
                   "${OVERLAP_TEST_PYTHON}" -B -m pytest -q ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 2400 PROCESSORS 2
                       ENVIRONMENT "OVERLAP_TEST_BUILD=${PROJECT_BINARY_DIR}")
endfunction()

overlap_guest_test(guest_progress fabric_mpi progress/test_fabric.py)
overlap_guest_test(guest_link fabric_unit scripts/link/test_timing.py)

# Appends the targets of a folder, and of those below it, to the list `found`.
function(overlap_list_targets folder)
  get_directory_property(own DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    overlap_list_targets("${child}")
  endforeach()
  set(found ${found} ${own} PARENT_SCOPE)
endfunction()

# The target for_LABEL builds what the tests with that label run.
function(overlap_label_needs label)
  add_custom_target(for_${label})
  add_dependencies(for_${label} ${ARGN})
endfunction()

set(found "")
overlap_list_targets("${PROJECT_SOURCE_DIR}")
get_property(gtests GLOBAL PROPERTY OVERLAP_GTESTS)
list(REMOVE_ITEM found ${gtests} library_benchmarks)
overlap_label_needs(mpi ${found})
overlap_label_needs(gtest ${gtests})
overlap_label_needs(sanitize for_gtest overlap_bind overlap_rma progress_scenario
                    preload_controller preload_mix preload_starved)
overlap_label_needs(fabric preload_mix preload_starved)
