"""Runs a campaign of benchmarks."""
