overlap_gtest(placement_test SOURCES cpu_set_test.cpp offload_test.cpp
              LIBRARIES overlap_placement)
add_subdirectory(bind)
