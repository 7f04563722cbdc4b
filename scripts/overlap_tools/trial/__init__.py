"""`overlap try`: runs a program with progress off and on, and says what to do."""
