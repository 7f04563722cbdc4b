overlap_gtest(harness_test SOURCES budget_test.cpp job_test.cpp parse_test.cpp statistics_test.cpp
                                   summary_test.cpp
              LIBRARIES micro_core)
