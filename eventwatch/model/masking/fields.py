"""Credentials that follow their name: in assignments, JSON, YAML, Go structs, headers, flags and XML.

The same words occur in causes ("failed to fetch token: Unauthorized"), so three things decide: how sure the name
is, whether it is joined to the value as a field or as prose, and whether the value is readable.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from eventwatch.model.masking.phrases import whole_phrase
from eventwatch.model.masking.values import Span, Values, excerpt, is_opaque, is_readable
from eventwatch.model.patterns import lazy_pattern


class _Name(IntEnum):
    OTHER = 0
    DOUBTFUL = 1
    """Such as `key` or `secret`, which are followed by an object's name as often as by a credential."""
    TOKEN = 2
    PASSWORD = 3


_HINT = lazy_pattern("pass|pw|token|secret|key|psk|cred|sig|auth|cookie|bearer|basic|sas|pat\\b|salt|identified")
_QUOTE = r"""\\{0,7}["']"""
_NAMED = lazy_pattern(
    rf"""
    (?<![\w.-])(?P<name>[\w.-]++)
    (?: (?P<pair>(?:{_QUOTE})?,?(?:\s|\\+n){{0,40}}+(?:{_QUOTE})?[Vv]al(?:ue)?(?:{_QUOTE})?[:=]\ ?)  # name: X, value: Y
      | (?P<field>(?:{_QUOTE}\]?)?[\ \t]{{0,40}}+(?:=>(?=[\ "'])|:?=)
                 (?:(?<=\ =)[\ \t]{{1,40}}+|[\ \t]{{1,40}}+(?!\w+=))?
                 |{_QUOTE}\ ?:\ ?|>(?=\S)(?!</?\w{3, 40}[>\ ])|:\ [|>][-+]?\r?\n\ ++
                 |%3[Dd]|&quot;:\ ?&quot;)
      | (?P<colon>\ {{0,40}}+:(?!//)(?:(?:\n|\\n)\ {{1,40}}+(?![\w.-]{{1,80}}:\s))?[\ \t]{{0,40}}+)
      | (?P<space>{_QUOTE}(?:,\ ?|\ )(?={_QUOTE})|\ (?:is\ |BY\ |by\ )?|,(?=\S)|\t|\\t)
    )
    """,
    re.VERBOSE | re.ASCII,
)
_VALUE_FIRST = lazy_pattern(r'"value": ?"(?P<value>(?:[^"\\]|\\.)++)", ?"name": ?"(?P<name>[\w.-]{1,60})"')
_LIST = lazy_pattern(r"\[\]string\{|\[(?!\])")
_SCHEME = lazy_pattern(
    rf"(?:{_QUOTE})?(?:(?P<known>(?i:basic|bearer|token|negotiate|ntlm|api-?key|sharedkey\w*|aws))|[A-Z][\w-]{{1,20}}) "
)
_SUFFIX = r"(?:[_.-]?(?:id|b64|base64|base|data|value|json|hash|str|string|old|new|prod))?[_-]?\d{0,2}$"
_PASSWORD = lazy_pattern(
    rf"(?:pass(?:word|wd|phrase|code)|pwd|psk|(?:^|[_.-]|require|ssh|store|db)(?:pass|pw)){_SUFFIX}"
)
_TOKEN = lazy_pattern(
    r"(?:token|(?:access|secret|api|app|application|private|account|shared|master|client|encryption|signing|license"
    r"|customer|storage|subscription|auth|sse_c)[_.-]?key|(?:client|api|app|access|shared|consumer|jwt)[_.-]?secret"
    rf"|_secret|cookie|authorization|masterauth|bearer|_auth|_pat|_sas){_SUFFIX}"
)
_DOUBTFUL = lazy_pattern(
    rf"(?:key|secret|credentials?|creds|signature|(?:^|[_.-])(?:sig|auth|salt|sas)|dockerconfig){_SUFFIX}"
)
_NO_VALUE = lazy_pattern(
    r"""(?i:<?(?:nil|null|none|empty|unset|set|redacted|hidden|sensitive)>?|true|false|yes|no|\*+|unauthorized|forbidden
      |required|missing|invalid|expired|denied|eof)\Z
    | \$[{(]?[A-Z][A-Z_]{2,40}\Z | \{\\*["'][\w.-]+\\*["'] | [{\[]+\Z | &?[\w.]*[A-Z][a-z]{2,}\{(?:[A-Z][a-z]{2}|\Z)
    | &?\{[A-Z][a-z]{2,}\w*: | map\[ | --?[a-z][a-z-]{0,13}(?:\Z|=) | --[a-z]+-[a-z-]+(?:\Z|=) | (?:realm|error)=\\*"
    """,
    re.VERBOSE,
)
_AFTER_A_FLAG_IN_PROSE = lazy_pattern(
    "is|or|and|not|must|flag|option|argument|requires?|was|to|for|in|on|with|cannot|can"
)
_LETTERS_AND_DIGITS = lazy_pattern(r"(?=.*\d)(?=.*[a-z])[A-Za-z\d]{6,}")
_OBJECT_KEY = lazy_pattern(r"[a-z][a-z.-]{2,}(?:/[a-z\d][a-z\d._-]+/|/[a-z\d._-]+\Z|-[\da-f]{8}-[\da-f]{4}-)[^+]*\Z")
_OPENS_A_FIELD = lazy_pattern(r"(?:\A|[\n{\[,]|\\n)[ \t-]*\Z")
_ENDS_A_FIELD = lazy_pattern(r"""["']|[ \t\r]{0,40}(?:\n|\\n|\Z)|[,}\]]| [A-Za-z]{1,40}:\S""")
_NEXT_KEY = lazy_pattern(rf"{_QUOTE}[\w.$@/ -]{{1,80}}+{_QUOTE} ?:")
_ERROR_CODE = lazy_pattern(
    r"(?:\[?[A-Za-z]{3,12}[=: ](?:-?\d{1,5}|0x[\da-f]+)|E[A-Z\d]{2,14}|0x[\dA-Fa-f]{1,8}|[A-Z]+_[A-Z_]+)\b"
)
_FILE_ERROR = lazy_pattern(
    r"(?i:permission denied|operation not permitted|no such file|no space left|read-only file|input/output error"
    r"|disk quota exceeded|stale file handle|is a directory|not a directory)|[A-Z][a-z]++(?: [a-z]++){1,7} \(\d{1,3}\)"
)
_SURE_KEY = lazy_pattern(r"(?i)(?:api|access|secret|account|private|encryption) \Z")


@lru_cache(maxsize=1024)
def _kind_of(name: str) -> _Name:
    folded = name.lower()
    if _PASSWORD.search(folded):
        return _Name.PASSWORD
    if _TOKEN.search(folded) or (name.isupper() and name.endswith(("_KEY", "SECRET"))):
        return _Name.TOKEN
    return _Name.DOUBTFUL if _DOUBTFUL.search(folded) else _Name.OTHER


def find(text: str) -> Iterator[Span]:
    if not _HINT.search(text.lower()):
        return
    for pair in _VALUE_FIRST.finditer(text):
        if _kind_of(pair["name"]) > _Name.DOUBTFUL:
            yield pair.span("value")
    values, position = Values(text), 0
    while named := _NAMED.search(text, position):
        position = named.end("name")
        name = named["name"][-60:]
        if name in ("Basic", "AUTH") or (name.lower() == "identified" and named[0].lower().endswith("by ")):
            kind = _Name.TOKEN
        elif not (kind := _kind_of(name)):
            continue
        if span := _credential(text, values, named, kind):
            yield span
            position = span[1]


def _credential(text: str, values: Values, named: re.Match[str], kind: _Name) -> Span | None:
    name, join, start = named["name"], named.lastgroup, named.end()
    before = text[max(0, named.start() - 40) : named.start()]
    if before.endswith("</") or (join == "colon" and before.endswith("://")):
        return None  # A closing tag, or a URL's user such as oauth2accesstoken.
    if join == "space" and not name.startswith("-") and _NEXT_KEY.match(text, start):
        return None  # The word ends a value, and the next field follows: {"Path":".erlang.cookie","Err":13}
    is_file = before.endswith("/") or name.startswith(".")
    if is_file and (named["colon"] == ": " or named["space"] == " ") and _ERROR_CODE.match(text, start):
        return None  # open /data/.erlang.cookie: errno=13
    if named[0].endswith(": ") and _FILE_ERROR.match(text, start):
        return None  # failed to open "db/password": Permission denied (13)
    if before.endswith("/") and join == "space" and named["space"][0] in "\\\"'":
        return None  # One path in a list of them.
    if opening := _LIST.match(text, start):
        start = opening.end()
    if join != "space" and name.lower().endswith("authorization") and (scheme := _SCHEME.match(text, start)):
        span = values.at(scheme.end())
        value = excerpt(text, span)
        hidden = _is_unusual(value) if scheme["known"] else is_opaque(value) and "Credential=" not in value
        return span if hidden else None
    # A shell's trace quotes a whole assignment: + export 'PASSWORD=two words'
    whole = before.endswith("'") and name.isupper() and named["field"] == "=" and values.quoted(start, "'")
    span = whole or values.at(start)
    value = excerpt(text, span)
    if not value or _NO_VALUE.match(value) or (value[0] == "/" and is_readable(value)):
        return None
    may_be_phrase = kind is _Name.PASSWORD and span[0] == start and not whole
    if may_be_phrase and (join != "space" or name.endswith("-passphrase")) and not _is_prose_after(name, value):
        phrase = whole_phrase(text, span, name, before, after_colon=join == "colon")
        if phrase:
            return phrase
    if kind is _Name.DOUBTFUL and name.lower() == "key" and _SURE_KEY.search(before) and is_opaque(value):
        return None if _OBJECT_KEY.match(value) else span
    if join == "space" and not name.startswith("-"):
        sql = name.lower() in ("password", "identified") and text[start] == "'" and name.isupper()
        bearer = name.lower() == "bearer" and _is_unusual(value)
        return span if sql or bearer or (kind > _Name.DOUBTFUL and is_opaque(value) and _is_one_word(value)) else None
    if kind is _Name.DOUBTFUL:
        short = join != "colon" and (
            _is_unusual(value) or (name.lower() == "secret" and value.isalpha() and len(value) > 5)
        )
        return span if (short or is_opaque(value)) and not _OBJECT_KEY.match(value) else None
    if join == "space":
        return None if _is_prose_after(name, value) else span
    if join != "colon":
        return span
    if text[span[1] : span[1] + 2] == ": " and not is_opaque(value):
        return None  # A link in a chain of errors.
    as_field = (
        named["colon"] == ":"
        or _OPENS_A_FIELD.search(before)
        or (kind is _Name.PASSWORD and span[0] > start and " " not in value)
    )
    if as_field and _ENDS_A_FIELD.match(text, span[1]):
        return span
    joined = kind is _Name.PASSWORD and len(value) >= 16 and value.islower() and not {" ", "/"} & set(value)
    return span if joined or _is_unusual(value) else None


def _is_prose_after(name: str, value: str) -> bool:
    return name.startswith("-") and bool(_AFTER_A_FLAG_IN_PROSE.fullmatch(value))


def _is_unusual(value: str) -> bool:
    """No word that a sentence would go on with."""
    if len(value) < 14 and _LETTERS_AND_DIGITS.fullmatch(value):
        return True
    return len(value) >= 6 and not is_readable(value) and not _NO_VALUE.match(value)


def _is_one_word(value: str) -> bool:
    """Not a quoted sentence, nor the next field of a log line."""
    return (
        " " not in value and not re.match(r"\(?[a-z]{3,}(?:[A-Z][a-z]+)*=[^=]", value) and not _OBJECT_KEY.match(value)
    )
