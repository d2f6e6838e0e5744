"""eventwatch is a program, not a library: no module under this package is a public interface."""
