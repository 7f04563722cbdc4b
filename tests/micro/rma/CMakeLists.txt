add_library(rma_shim MODULE shim.cpp)
target_link_libraries(rma_shim PRIVATE MPI::MPI_CXX)

overlap_pytest(rma_results FILES test_results.py LABELS mpi sanitize)
overlap_pytest(rma_failures FILES test_failures.py LABELS mpi)
