add_library(overlap_gpu STATIC pattern.cpp)
