"""What eventwatch does to text from the cluster: compare it, mask it, cut it, and keep it from acting on a terminal."""

import re

MASK = "***"
CUT = " [...cut...] "
COMBINED = "(combined from similar events): "

_NO_SUBSTANCE = re.compile(
    r"""
      \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b                       # a uuid
    | \b[0-9a-f]{8,}\b                                                      # a hexadecimal id
    | (?<=-)[bcdfghjklmnpqrstvwxz2456789]{5}\b                              # a generated suffix
    | \b(?<!code\ )(?<!code:\ )(?<!exit\ status\ )\d\w*(?:[.:/,-]\d\w*)*    # a count, time or id; not an error code
      (?:\ (?:second|minute|hour|day)s?\b)?
    | \b(?=\w{5})[a-z]++\d++(?:[a-z]|(?<=\d{3}))\w*                         # an id; not a name such as gp3 or x509
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


def substance(message: str) -> str:
    """The message without what changes from one repeat of the same complaint to the next."""
    return _NO_SUBSTANCE.sub("#", message.removeprefix(COMBINED)).strip()


_WORD = r"(?:pass(?:word|wd|phrase)|pwd|token|secret|key|psk|credentials?|signature|\bsig|\bpass|_pass)"
_QUOTED = r"""\\"(?:(?!\\").)+\\"|"(?:\\.|[^"\\\n])+"|'[^'\n]+'"""
_VALUE = rf"""(?:{_QUOTED}|["']?[^\s"'&,;]+)"""
_CREDENTIALS = [
    re.compile(pattern)
    for pattern in (
        r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)(?s:.*?)(?=-----END|\Z)",
        r"(://)[^\s/@:]{0,200}:(?!\d+/)[^\s\"']{1,200}(?=@)",
        r"(://)[^\s/@\"']{1,200}(?=@)",
        r"(?i)(\bauthorization\\?[\"']?[:=] ?\\?[\"']?(?:basic |bearer )?|\bbearer (?=[\w.~+/=-]{16}|\S{0,16}\d))"
        r"[^\s\"'\\]+",
        r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        rf"(?i)({_WORD}(?:_id)? ?= ?){_VALUE}",
        rf"(?i)({_WORD}\\?[\"'] ?: ?){_VALUE}",
        rf"(?i)(--[\w-]{{0,30}}{_WORD} )(?!-){_VALUE}",
        # After a colon comes prose as often as a value: "failed to fetch token: connection refused".
        rf"((?i:pass(?:word|wd|phrase)|[_.-]{_WORD}|(?:api|access|secret)key)|[a-z](?:Key|Token|Secret))(: ?){_VALUE}",
        rf"(?im)({_WORD}: ?)(?:{_QUOTED}|(?=\S{{0,40}}\d)[\w.+/=~:-]{{6,}}|[\w.+/=~-]{{6,}}$)",
    )
]


_HINTS = ("@", "pass", "pwd", "token", "secret", "key", "psk", "credential", "sig", "authorization", "bearer", "eyj")


def mask(message: str) -> str:
    """Credentials in URLs, and password, token and key values, replaced by stars."""
    folded = message.casefold()
    for pattern in _CREDENTIALS if any(hint in folded for hint in _HINTS) else ():
        message = pattern.sub(lambda match: "".join(match.groups()) + MASK, message)
    return message


def cut(text: str, limit: int) -> str:
    """At most `limit` characters. The middle goes: a message opens with what failed and ends with why."""
    if len(text) <= limit:
        return text
    half = max(0, limit - len(CUT)) // 2
    return text[:half] + CUT + text[len(text) - half :]


def clean(message: str) -> str:
    """Fit to be shown. Masking comes between two cuts: it stays quick, and never leaves half a credential."""
    return cut(mask(cut(message, 16_000)), 7_000).strip()


_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """For a terminal: control characters other than the newline are spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def listing(names: list[str], most: int = 5, between: str = ", ") -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return between.join(names[:most]) + more
