# The test device, under the names of both back ends. A program uses it only if it is copied into
# this prefix, which is never installed.
set(stand_in_modules "${PROJECT_BINARY_DIR}/tests/stand_in/lib/overlap")
add_library(stand_in_runtime SHARED stand_in/runtime.cpp)
add_library(stand_in_backend MODULE stand_in/backend.cpp)
target_link_libraries(stand_in_backend PRIVATE stand_in_runtime)
target_compile_options(stand_in_backend PRIVATE -O2)
set_target_properties(stand_in_backend PROPERTIES OUTPUT_NAME overlap_cuda
                      LIBRARY_OUTPUT_DIRECTORY "${stand_in_modules}")
add_custom_command(TARGET stand_in_backend POST_BUILD WORKING_DIRECTORY "${stand_in_modules}"
                   COMMAND "${CMAKE_COMMAND}" -E create_symlink liboverlap_cuda.so
                           liboverlap_rocm.so)

overlap_gtest(gpu_test SOURCES device_test.cpp pattern_test.cpp pipeline_test.cpp
              LIBRARIES overlap_gpu)
target_compile_definitions(gpu_test PRIVATE STAND_IN_MODULES="${stand_in_modules}"
                           REAL_MODULES="${PROJECT_BINARY_DIR}/lib/overlap")
add_dependencies(gpu_test stand_in_backend)

add_test(NAME gpu_test_on_hardware COMMAND gpu_test --gtest_filter=DeviceTest.*)
set_tests_properties(gpu_test_on_hardware PROPERTIES LABELS gpu TIMEOUT 300
                     ENVIRONMENT TEST_REAL_GPU=1 SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
