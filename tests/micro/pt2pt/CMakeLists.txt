add_library(corrupting_mpi MODULE corrupting_mpi.cpp)
target_link_libraries(corrupting_mpi PRIVATE MPI::MPI_CXX)

overlap_pytest(pt2pt FILES test_pt2pt.py LABELS mpi)
