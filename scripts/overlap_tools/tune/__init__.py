"""`overlap tune`: fixes CPU and GPU clocks, and puts them back."""
