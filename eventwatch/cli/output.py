"""The standard streams, which may be closed, full, non-blocking, or have lost their reader."""

import contextlib
import io
import os
import select
import sys

from eventwatch.model.errors import UserError


class _LossyStream(io.TextIOWrapper):
    """A message that cannot be written must not change the exit code."""

    def write(self, text: str, /) -> int:
        with contextlib.suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            super().flush()


def prepare_streams() -> None:
    """Fills each closed standard descriptor. Otherwise a socket gets its number, and libuv aborts on closing that."""
    if sys.stdin is None:
        _move(os.open(os.devnull, os.O_RDONLY), 0)
        sys.stdin = os.fdopen(0, closefd=False)
    if sys.stdout is None:
        # Every command knows what to do about a reader that has left.
        reading, writing = os.pipe()
        os.close(reading)
        _move(writing, 1)
        sys.stdout = os.fdopen(1, "w", closefd=False)
    elif isinstance(sys.stdout.buffer, io.FileIO):
        # Under PYTHONUNBUFFERED even rich's empty write, as it captures text, reaches the device and can fail.
        sys.stdout = os.fdopen(1, "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors, closefd=False)
    if sys.stderr is None:
        _move(os.open(os.devnull, os.O_WRONLY), 2)
    stderr = os.fdopen(2, "wb", buffering=0, closefd=False)
    sys.stderr = _LossyStream(stderr, sys.stdout.encoding, "backslashreplace", write_through=True)


def _move(descriptor: int, number: int) -> None:
    if descriptor != number:
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.set_inheritable(number, True)


def print_answer(answer: str | bytes) -> bool:
    """False if the reader, such as `head`, has had enough."""
    rest = memoryview(answer if isinstance(answer, bytes) else answer.encode(sys.stdout.encoding, "backslashreplace"))
    # Unbuffered, so that nothing is left for Python to write, and fail on, at exit.
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    try:
        while rest:
            if (written := stream.write(rest)) is None:
                select.select([], [stream], [])
            rest = rest[written:]
    except BrokenPipeError:
        return False
    except OSError as error:
        raise UserError(f"cannot write to stdout: {error.strerror}") from None
    return True
