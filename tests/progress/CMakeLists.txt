overlap_gtest(progress_test SOURCES settings_test.cpp report/report_test.cpp tracking/tracker_test.cpp
              wake/fabric_test.cpp LIBRARIES progress_core)

add_executable(progress_meet node/meet.cpp)
target_link_libraries(progress_meet PRIVATE progress_core)
overlap_pytest(progress_registry FILES node/test_registry.py LABELS unit)

add_executable(progress_scenario scenarios/main.cpp scenarios/calls.cpp scenarios/faults.cpp
                                 scenarios/traffic.cpp)
target_link_libraries(progress_scenario PRIVATE progress mpi_headers MPI::MPI_C overlap_placement)
overlap_pytest(progress_calls FILES test_calls.py LABELS mpi sanitize)
overlap_pytest(progress_faults FILES test_faults.py LABELS mpi sanitize)
set_tests_properties(progress_faults PROPERTIES TIMEOUT 7200)  # For the soak.
overlap_pytest(progress_report FILES report/test_report.py report/test_starved.py
               report/test_log.py LABELS mpi)
overlap_pytest(progress_wake FILES wake/test_ucx.py wake/test_libfabric.py LABELS mpi)

add_subdirectory(thread)
add_subdirectory(preload)
