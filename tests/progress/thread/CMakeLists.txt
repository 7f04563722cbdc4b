set(tests ../node/doorbell_test.cpp ../node/loan_test.cpp policy_test.cpp progress_thread_test.cpp)
# ThreadSanitizer sees only what was compiled for it, and excludes the other sanitizers.
if(OVERLAP_SANITIZE)
  overlap_gtest(thread_test SOURCES ${tests} LIBRARIES progress_thread)
  return()
endif()

get_target_property(sources progress_thread SOURCES)
list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/progress/")
overlap_gtest(thread_tsan_test SOURCES ${tests} races_test.cpp ${sources}
              LIBRARIES overlap_placement)
target_compile_options(thread_tsan_test PRIVATE -fsanitize=thread -g1)
target_link_options(thread_tsan_test PRIVATE -fsanitize=thread)

# A race that is a few instructions wide shows only in optimised code, on two free cores.
overlap_gtest(races_test SOURCES races_test.cpp LIBRARIES progress_thread)
target_compile_options(races_test PRIVATE -O1)
set_tests_properties(races_test PROPERTIES PROCESSORS 2)
