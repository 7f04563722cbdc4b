foreach(probe link_probe peers_probe)
  add_executable(${probe} ${probe}.cpp)
  target_link_libraries(${probe} PRIVATE mpi_headers MPI::MPI_C)
endforeach()

overlap_pytest(link_command FILES test_command.py test_timing.py LABELS unit)
overlap_pytest(link_mpi FILES test_hosts.py test_traffic.py LABELS mpi)
