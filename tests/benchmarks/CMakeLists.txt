find_package(benchmark QUIET)
if(NOT benchmark_FOUND OR OVERLAP_SANITIZE)
  return()
endif()

add_executable(library_benchmarks library_benchmarks.cpp)
target_compile_options(library_benchmarks PRIVATE -O2)
target_link_libraries(library_benchmarks PRIVATE progress ndelay mpi_headers MPI::MPI_C benchmark::benchmark)
overlap_pytest(library_benchmarks FILES test_runs.py LABELS unit)
