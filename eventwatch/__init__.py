"""eventwatch is a program, not a library: no module under this package is a public interface."""

__version__ = "0.2.0"
"""As in pyproject.toml. Reading it from the installed metadata would take 12 ms of each start."""
