overlap_gtest(bind_test SOURCES environment_test.cpp gpu_discovery_test.cpp plan_test.cpp
              LIBRARIES overlap_bind_core)
overlap_pytest(bind_command FILES test_command.py LABELS unit sanitize)
overlap_pytest(bind_launchers FILES test_launchers.py LABELS mpi)
