add_library(no_work MODULE no_work.cpp)

overlap_pytest(passive FILES test_passive.py LABELS mpi)
