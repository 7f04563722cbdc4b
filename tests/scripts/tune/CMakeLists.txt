overlap_pytest(tune FILES test_tune.py LABELS unit)
