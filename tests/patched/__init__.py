"""Programs whose functions are patched, and the benchmark of that."""
