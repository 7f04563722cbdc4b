overlap_pytest(packaging FILES test_packages.py test_libraries.py test_linking.py LABELS mpi)
