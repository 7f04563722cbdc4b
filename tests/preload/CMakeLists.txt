overlap_gtest(preload_unit SOURCES doorbell_test.cpp report_test.cpp
              LIBRARIES preload_core progress_core)

foreach(name starved habits mix controller tracking short_calls)
  add_executable(preload_${name} ${name}.cpp)
  target_link_libraries(preload_${name} PRIVATE $<$<STREQUAL:${name},controller>:progress>
                                                mpi_headers MPI::MPI_C Threads::Threads)
  add_dependencies(preload_${name} progress_run)
endforeach()
target_compile_options(preload_short_calls PRIVATE -O2)
add_library(preload_tool MODULE tool.cpp)
target_link_libraries(preload_tool PRIVATE mpi_headers MPI::MPI_C)

overlap_pytest(preload_progress FILES test_progress.py LABELS mpi sanitize)
overlap_pytest(preload_habits FILES test_habits.py test_report.py test_launch.py LABELS mpi)
overlap_pytest(preload_programs FILES test_languages.py test_applications.py test_tracking.py
               LABELS mpi)
