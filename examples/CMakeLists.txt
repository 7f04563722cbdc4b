# A project of its own, as yours would be:
#
#   cmake -S examples -B exchange -DCMAKE_PREFIX_PATH=PREFIX && cmake --build exchange
cmake_minimum_required(VERSION 3.22)
project(Exchange LANGUAGES C)

find_package(Overlap 0.1 REQUIRED)

add_executable(exchange exchange.c)
target_link_libraries(exchange PRIVATE Overlap::progress Overlap::ndelay)
