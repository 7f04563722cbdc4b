foreach(name starved habits mix controller tracking safety callbacks waits)
  add_executable(preload_${name} ${name}.cpp)
  target_link_libraries(preload_${name} PRIVATE $<$<STREQUAL:${name},controller>:progress>
                                                mpi_headers MPI::MPI_C Threads::Threads)
  add_dependencies(preload_${name} progress_run)
endforeach()
add_library(preload_tool MODULE tool.cpp)
target_link_libraries(preload_tool PRIVATE mpi_headers MPI::MPI_C)

overlap_pytest(preload_progress FILES test_progress.py LABELS mpi sanitize)
overlap_pytest(preload_waits FILES test_waits.py LABELS mpi)
overlap_pytest(preload_habits FILES test_habits.py test_launch.py test_abis.py LABELS mpi)
overlap_pytest(preload_safety FILES test_safety.py test_callbacks.py test_loading.py
               test_late_loads.py LABELS mpi)
overlap_pytest(preload_programs FILES test_languages.py test_applications.py test_tracking.py
               LABELS mpi)
