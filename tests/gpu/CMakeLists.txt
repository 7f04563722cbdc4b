overlap_gtest(gpu_test SOURCES pattern_test.cpp LIBRARIES overlap_gpu)
