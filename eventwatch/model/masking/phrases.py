"""Finds where an unquoted passphrase ends. It is made of words, and so is the cause that may follow it."""

import re

from eventwatch.model.masking.values import Span
from eventwatch.model.patterns import lazy_pattern

_WORD = r"""(?![\w.-]{1,60}[=:]\S|[\w.-]{1,60}=)[^\s"`\\,;:()\[\]{}<>|&*-][^\s"`\\,;:()\[\]{}<>|&]{0,60}+"""
_MORE_WORDS = lazy_pattern(rf"(?<!')(?: {_WORD}){{1,24}}")
_CAUSE = lazy_pattern(
    r"""(?i)\b(?:(?:is|was|has|does|did|could|has\ been)\ )?
    (?:not?|cannot|unable|errors?|fail\w*|rejected|refused|denied|invalid|incorrect|wrong|bad|unbound|unexpected|unknown
      |missing|empty|required|must|expired|exceeded|mismatch|timed|timeout|too|unauthorized|forbidden|unavailable)\b""",
    re.VERBOSE,
)
_SENTENCE = lazy_pattern(r"(?i)\b(?:is|was|has|for|to|of|in|on|at|by|from|with|and|or|but|the)\b")
_OPENS_A_LINE = lazy_pattern(r"(?:\A|\n|\\n)[ \t-]*(?:export )?\Z")
_ENDS_A_LINE = lazy_pattern(r"\r|\n|\\n|\Z")
_COMMAND = lazy_pattern(r"[^_/]*[_/]")


def whole_phrase(text: str, first: Span, name: str, before: str, *, after_colon: bool) -> Span | None:
    """The passphrase whose `first` word follows a password's name, or None if the words after it are no part of it."""
    start, end = first
    called_phrase = "phrase" in name.lower()
    plain_word = end - start <= 12 and text[start:end].isalpha()
    if not (called_phrase or plain_word) or not (more := _MORE_WORDS.match(text, end)):
        return None
    last = more.end() - (text[more.end() - 1] in "'.")
    words = text[end:last]
    opens_line = bool(_OPENS_A_LINE.search(before))
    cause, sentence = _CAUSE.search(words), _SENTENCE.search(words)
    if after_colon:
        # A chain of errors has colons too: "cannot read passphrase: inappropriate ioctl for device".
        in_chain = _CAUSE.search(text, start, last) or text.startswith(":", last)
        only_words = words.count(" ") >= (2 if called_phrase else 3) and not sentence and not _COMMAND.match(words)
        return (start, last) if (opens_line or only_words) and not in_chain else None
    if called_phrase:
        return start, last if opens_line or not cause else end + words.rfind(" ", 0, cause.start())
    if _COMMAND.match(words) or text.startswith((" -", ":"), last):
        return None  # PGPASSWORD=secret psql -h db
    if opens_line and name.isupper() and not cause and _ENDS_A_LINE.match(text, more.end()):
        return start, last
    # A password is mostly one word, so it takes three more that read like no sentence.
    words = words[: min((each.start() - 1 for each in (cause, sentence) if each), default=None)]
    return (start, end + len(words)) if words.count(" ") >= 3 else None
