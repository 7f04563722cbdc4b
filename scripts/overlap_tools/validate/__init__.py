"""`overlap validate`: checks the MPI and GPU stack, step by step."""
