overlap_gtest(delay_test SOURCES delay_test.cpp
              LIBRARIES ndelay overlap_placement OpenMP::OpenMP_CXX)
