overlap_library(ndelay EXPORTS exports.map SOURCES delay.cpp)
target_link_libraries(ndelay PRIVATE OpenMP::OpenMP_CXX)
overlap_publish(ndelay HEADERS delay.h)
