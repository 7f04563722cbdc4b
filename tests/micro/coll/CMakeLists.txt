overlap_pytest(coll FILES test_coll.py LABELS mpi)
