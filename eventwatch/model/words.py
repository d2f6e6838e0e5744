"""Tells what a person or a program named (a word, a reason, an object, a path) from what was drawn at random."""

import re

_CAMEL_WORD = (
    r"(?:(?=[B-DF-HJ-NP-TV-Z]?[b-df-hj-np-tv-xz]{0,3}[aeiouyAEIOU])[A-Z][a-z]{2,14}+|I[dns]|[NT]o|O[fnr]|Up|By)"
)
_PART = re.compile(
    rf"""
      [A-Za-z][a-z]{{0,14}}\d{{0,4}} | [A-Z]{{1,15}}\d{{0,8}} | \d{{1,14}} | [a-z\d]{{1,5}} | [A-Z]\d[A-Z]{{0,2}}
    | (?:[a-z]{{2,12}}|[A-Z]{{2,5}}\d?)? {_CAMEL_WORD}++ (?:[A-Z]{{2,4}}{_CAMEL_WORD}*+)? (?:V?\d{{1,3}})?
    """,
    re.VERBOSE | re.ASCII,
)
_BETWEEN = re.compile(r"[-_./:#@ ,]+")
_LONGEST = 300


def is_name(text: str) -> bool:
    """Such as `AccessDenied`, `RESTIC_PASSWORD`, `shop/db-creds` or `rclone.conf`."""
    return len(text) <= _LONGEST and all(_PART.fullmatch(part) for part in _BETWEEN.split(text) if part)
