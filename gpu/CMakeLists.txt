add_library(overlap_gpu STATIC collectives.cpp pattern.cpp pipeline.cpp runtime.cpp work.cpp)
target_link_libraries(overlap_gpu PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(backend)
