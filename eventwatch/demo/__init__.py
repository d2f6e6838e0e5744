"""`eventwatch demo`, and the local control plane that it shares with the tests and benchmarks."""
