# A project of its own, as yours would be:
#
#   cmake -S examples -B exchange -DCMAKE_PREFIX_PATH=PREFIX && cmake --build exchange
cmake_minimum_required(VERSION 3.22)
project(Exchange LANGUAGES C)

find_package(Overlap 0.1 REQUIRED)

add_executable(exchange exchange.c)
target_link_libraries(exchange PRIVATE Overlap::progress Overlap::ndelay)

# For overlap_pt2pt --modes mine=libmine.so, and for overlap_pattern libhalo.so.
find_package(Threads REQUIRED)
add_library(mine MODULE strategy.c)
target_link_libraries(mine PRIVATE Overlap::mpi Threads::Threads)

add_library(pair MODULE pair.c)
add_library(halo MODULE halo3d.c)
foreach(pattern pair halo)
  target_include_directories(${pattern} PRIVATE "${Overlap_INCLUDE_DIR}")
  target_link_libraries(${pattern} PRIVATE Overlap::mpi)
endforeach()
