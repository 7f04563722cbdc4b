overlap_pytest(transfer FILES test_transfer.py LABELS unit)
overlap_gtest(matrix_table_test SOURCES matrix_table_test.cpp LIBRARIES micro_core)
