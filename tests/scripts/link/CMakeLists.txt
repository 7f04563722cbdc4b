add_executable(link_probe link_probe.cpp)
target_link_libraries(link_probe PRIVATE MPI::MPI_CXX)

overlap_pytest(link_command FILES test_command.py LABELS unit)
overlap_pytest(link_mpi FILES test_traffic.py LABELS mpi)
