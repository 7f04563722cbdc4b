"""The tools behind the `overlap` command."""
