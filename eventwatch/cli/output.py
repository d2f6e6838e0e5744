"""Prints an answer for a person."""

import os
import sys

from eventwatch.model.errors import UserError


def print_answer(answer: str) -> bool:
    """False if the reader, such as `head`, has had enough."""
    try:
        sys.stdout.buffer.write(answer.encode(sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        # Or Python would try to write the rest at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise UserError(f"cannot write to stdout: {error.strerror}") from None
        return False
    return True
