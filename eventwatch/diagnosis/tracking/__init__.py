"""The parts of `track`. They have the clock and the last diagnosis, and read no cluster."""
