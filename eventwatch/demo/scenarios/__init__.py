"""The faults that the demo stages, one in each module."""
