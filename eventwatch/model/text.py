"""What eventwatch does to text from the cluster: compare it, mask it, cut it, and keep it from acting on a terminal."""

import re

from eventwatch.model.masking import MASK, mask
from eventwatch.model.substance import COMBINED, substance

__all__ = [
    "COMBINED",
    "CUT",
    "MASK",
    "clean",
    "counted",
    "cut",
    "in_prose",
    "listing",
    "mask",
    "names_all",
    "plural",
    "printable",
    "substance",
    "without_colours",
]

CUT = " [...cut...] "
_MOST_MASKED = 16_000
_MOST_SHOWN = 7_000
_LONGEST_CREDENTIAL = 2_100

_CAUSE = re.compile(
    r"error|fatal|fail|denied|refused|forbidden|unauthorized|not found|no such|no space|timed out|timeout|exceeded"
    r"|invalid|cannot|unable|could not|not permitted|does not exist|read-only"
)


def cut(text: str, limit: int) -> str:
    """At most `limit` characters. A message opens with what failed and ends with why, so the middle goes.

    Where a list or a dump follows the cause, the last words that tell of an error are kept as well.
    """
    if len(text) <= limit:
        return text
    room = limit - len(CUT)
    if room < 3:
        return text[: max(0, limit)]
    # A quoted log opens with its cause, so the first line stays whole if it can.
    head = max(room // 3, text.find("\n", 0, room * 2 // 3))
    tail = len(text) - (room - head)
    if room >= 200 and not _CAUSE.search(text[tail:].lower()):
        middle = text[head:tail].encode("ascii", "replace").decode().lower()
        if last := max((found.end() for found in _CAUSE.finditer(middle)), default=0):
            width = (room - head) * 2 // 3
            start = max(head, head + last - width // 2)
            rest = _from_word(text[tail + width + len(CUT) :])
            if start == head:
                return _to_word(text[: head + width]) + CUT + rest
            return _to_word(text[:head]) + CUT + _to_word(_from_word(text[start : start + width])) + CUT + rest
    return (text[:head] if text[head] == "\n" else _to_word(text[:head])) + CUT + _from_word(text[tail:])


def _to_word(text: str) -> str:
    """Without a short torn word at its end."""
    space = text.rfind(" ", len(text) - min(20, len(text) // 4))
    return text[:space] if space > 0 else text


def _from_word(text: str) -> str:
    """Without a short torn word at its start."""
    return text[text.find(" ", 0, min(20, len(text) // 4)) + 1 :]


def clean(message: str) -> str:
    """Fit to be shown: masked, and of a bounded length."""
    text = cut(message, _MOST_MASKED)
    # A cut, made here or when the message was stored, may have parted a credential from its name.
    torn = []
    if len(text) > _MOST_MASKED - 200:
        marks = [found.span() for found in re.finditer(re.escape(CUT), text)]
        # Between two cuts stands the cause, of which the middle third is kept.
        reach = _LONGEST_CREDENTIAL if len(marks) == 1 else 1_200
        torn = [span for start, end in marks for span in ((max(0, start - reach), start), (end, end + reach))]
    return cut(mask(text, torn), _MOST_SHOWN).strip()


_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """For a terminal: control characters other than the newline are spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def listing(names: list[str], most: int = 5, between: str = ", ") -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return between.join(names[:most]) + more


def in_prose(names: list[str], most: int = 5) -> str:
    """`a, b and c`, or as `listing` if there are too many."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if 1 < len(names) <= most + 1 else listing(names, most)


def names_all(message: str, names: list[str]) -> bool:
    """Each stands in it as a word of its own: app-1 is not named by app-12. A number may be there by chance."""
    return all(not name.isdecimal() and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", message) for name in names)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}{'es' if noun.endswith(('s', 'x', 'ch', 'sh')) else 's'}"
