"""Finds where a value ends. A credential may hold any symbol, so only what follows it can say."""

import re
from bisect import bisect_right
from functools import lru_cache

from eventwatch.model.patterns import lazy_pattern
from eventwatch.model.words import is_name

Span = tuple[int, int]

_OPENING = lazy_pattern(r"""(?:[b$](?=\\{0,7}['"]))?(\\{0,7}["'`])(?=\S)""")
_AFTER_QUOTE = (
    r"""[,;.:)\]}>"'\\/|]{0,12}+(?:\s|\Z)|\\+[nr]|[;&,]\w{2,40}[=:]"""
    r"""|[)\]}]{0,12}+,[\[{]{0,4}\\{0,7}["'][\w./$-]{2}"""
)
_WORD_END = lazy_pattern(
    r"""\s|\Z|,ValueFrom:|,--[a-z]{2}|&quot;|%26[a-z_]{2}|\\{0,7}["'][\]}]{0,4},\{?\\{0,7}["'][\w./-]{2,60}+\\{0,7}["'=]|</\w{3,40}>"""
)
_FIELD = r"(?:[A-Za-z][a-z]|[A-Z]{2}|X-)[\w.-]{0,40}+"
_NEXT_FIELD = lazy_pattern(rf"[&;,]{_FIELD}=|,{_FIELD}:|\\{{1,8}}n{_FIELD}(?:[=:]|\Z)|;[A-Z][a-z]{{3,12}}\Z")
_ORDINARY = lazy_pattern(r"[\w.+/=~%:@,{}\[\]-]*+")
_CLOSERS = ",;.:)]}>\"'`\\"
_URL_OR_PATH = lazy_pattern(r"[a-z][a-z\d]{1,9}://|\.{0,2}/[a-z][a-z.-]{2,}/[a-z]{2}[^+]*\Z")
_REFERENCE = lazy_pattern(
    r"arn:aws[\w-]*:|SHA256:|\([a-z_, ]+\)=\("  # An ARN, a key's fingerprint, the columns of a database's key.
    r"|(?:[a-z]{2,15}-){2,8}(?:[a-z\d]{8,10}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\Z"  # A generated name.
)


@lru_cache(maxsize=32)
def _closing(quote: str) -> re.Pattern[str]:
    """Each level of escaping doubles the backslashes, so their number tells a closing quote from one in the value."""
    return re.compile(rf"(?<!\\)(?:\\{{{2 * len(quote)}}})*+({re.escape(quote)})(?={_AFTER_QUOTE})|\n|\Z")


class Values:
    """Reads the values of one text from left to right. It keeps each end that it found, so none is sought twice."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._closings: dict[str, re.Match[str]] = {}
        self._word_end = -1
        self._ends: list[int] = []

    def at(self, start: int) -> Span:
        """The value that starts here, without its quotes."""
        opening = _OPENING.match(self._text, start)
        if opening and (span := self.quoted(opening.end(), opening[1])):
            return span
        return self.bare(opening.end() if opening else start)

    def quoted(self, start: int, quote: str) -> Span | None:
        closing = self._closings.get(quote)
        if not closing or closing.start() < start:
            closing = _closing(quote).search(self._text, start)
            assert closing
            self._closings[quote] = closing
        return (start, closing.start(1)) if closing[1] else None

    def bare(self, start: int) -> Span:
        """Up to the next space, less any closing punctuation and any well-formed fields such as `&se=2`."""
        text = self._text
        if start > self._word_end:
            found = _WORD_END.search(text, start)
            assert found
            self._word_end = found.start()
            self._ends = [start + len(text[start : self._word_end].rstrip(_CLOSERS))]
            for field in reversed(list(_NEXT_FIELD.finditer(text, start, self._ends[0]))):
                if not _ORDINARY.fullmatch(text, field.end(), self._ends[-1]):
                    break
                self._ends.append(field.start())
            self._ends.reverse()
        index = bisect_right(self._ends, start - 1)
        return start, self._ends[index] if index < len(self._ends) else start


def excerpt(text: str, span: Span) -> str:
    """Enough of a value to judge it by."""
    return text[span[0] : min(span[1], span[0] + 320)]


def is_readable(value: str) -> bool:
    """Words, a name, a path, a URL or another reference to something."""
    return is_name(value.lstrip("([<").rstrip("!?")) or bool(_URL_OR_PATH.match(value) or _REFERENCE.match(value))


def is_opaque(value: str) -> bool:
    """Long and unreadable, which is enough to hide it even where prose could stand."""
    return len(value) >= 14 and not is_readable(value)
