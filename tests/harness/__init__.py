"""What the API tests, the demo and the benchmarks share."""
