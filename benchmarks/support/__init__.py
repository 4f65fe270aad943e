"""What the benchmarks share: their data, their servers and their judges."""
