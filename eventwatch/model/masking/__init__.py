"""Hides credentials in text, and leaves the words around them.

A credential is known by what stands before it (`fields`), or by its place in a URL or a command, or by its own form
(`shapes`). `values` and `phrases` say where it ends. Each search passes over the text once, so the time is linear
in its length.
"""

from collections.abc import Iterable

from eventwatch.model.masking import fields, shapes
from eventwatch.model.masking.values import Span

MASK = "***"
_LONGEST_NAMING_LINE = 200


def credentials(text: str, also: Iterable[Span] = ()) -> list[Span]:
    """Where they are, in order. Spans that overlap or touch are joined."""
    spans: list[Span] = []
    for start, end in sorted((*also, *fields.find(text), *shapes.find(text))):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def mask(text: str, also: Iterable[Span] = ()) -> str:
    """The text with stars for each credential, and for the spans in `also`."""
    pieces: list[str] = []
    done = 0
    for start, end in credentials(text, also):
        pieces += [text[done:start], MASK]
        done = end
    return "".join(pieces) + text[done:]


def mask_after(previous: str, line: str) -> str:
    """Masks a line of a log by the one before it: in YAML, that may hold the name of this line's value."""
    if len(previous) >= _LONGEST_NAMING_LINE:
        return line
    text = line.lstrip()
    return line.removesuffix(text) + mask(f"{previous}\n  {text}").rpartition("\n")[2].lstrip()
