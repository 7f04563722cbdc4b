"""`overlap map`: where the preload speeds an unmodified program up, and where it slows it."""
