overlap_pytest(validate_stack FILES test_stack.py LABELS mpi)
overlap_pytest(validate_faults FILES test_faults.py test_external.py test_wake_ups.py LABELS unit)
