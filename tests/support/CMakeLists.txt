overlap_gtest(support_test SOURCES launchers_test.cpp table_test.cpp LIBRARIES overlap_support)
