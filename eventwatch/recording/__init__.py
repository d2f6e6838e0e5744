"""The recording format: its lines, and how they are written, read and played into the stores."""
