overlap_pytest(packaging FILES test_linking.py LABELS mpi)
