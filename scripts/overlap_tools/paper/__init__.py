"""Turns cells into figures, tables and a report."""
