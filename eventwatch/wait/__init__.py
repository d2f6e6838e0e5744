"""`eventwatch wait`: waits for operations to end, and says how they did by its exit code."""
