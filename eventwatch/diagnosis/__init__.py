"""The pure core: from an owner and a View to findings. It has no I/O and no clock of its own."""
