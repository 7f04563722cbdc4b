"""Reads result files, ours and others, into cells."""
