overlap_pytest(passive FILES test_passive.py LABELS mpi)
