"""Hides credentials in text, and leaves the words around them.

A credential is known by what stands before it (`fields`), or by its place in a URL or a command, or by its own form
(`shapes`). `values` and `phrases` say where it ends. Each search passes over the text once, so the time is linear
in its length.
"""

from collections.abc import Iterable

from eventwatch.model.masking import fields, shapes
from eventwatch.model.masking.values import Span

MASK = "***"


def credentials(text: str) -> list[Span]:
    """Where they are, in no order. They may overlap."""
    return [*fields.find(text), *shapes.find(text)]


def mask(text: str, also: Iterable[Span] = ()) -> str:
    """The text with stars for each credential, and for the spans in `also`."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted((*also, *credentials(text))):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]
