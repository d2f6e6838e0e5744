"""Reduces a message to its substance, so that a repeat of a complaint can be told from news.

Ids, counts, times, addresses and generated suffixes become `#`. Names, status codes and image tags stay. The work is
done word by word, each with the word before it, and remembered: the messages of a storm share most of their words.
"""

import re
from collections import Counter
from functools import lru_cache

from eventwatch.model.patterns import lazy_pattern
from eventwatch.model.words import is_name

COMBINED = "(combined from similar events): "

_GENERATED = "[bcdfghjklmnpqrstvwxz2456789]"
_UNITS = frozenset(f"{unit}{s}" for unit in ("millisecond", "second", "minute", "hour", "day") for s in ("", "s"))
_LONGEST_REMEMBERED = 160

_PLAIN = lazy_pattern(r"""["'(\[]?(?:[A-Za-z][a-z]{0,6}|[A-Za-z](?=[a-f]*[g-z])[a-z]{7,14})["')\].,:;]*""")
_TAG = r":\w[\w.-]{0,127}+(?:@sha256:\w++)?"
_IMAGE = lazy_pattern(
    rf"""
      (?:(?<![^\s"'=(])[\w-]++(?:\.[\w-]++)++(?::\d++)?|localhost:\d++)/[\w./-]{{1,255}}+(?<!\.go){_TAG}
    | (?<=["'])[a-z][a-z\d./_-]{{0,255}}+(?::\d++/[a-z\d./_-]{{1,255}}+)?{_TAG}(?=\\?["'])
    | (?:(?<=[Ii]mage[ =:])|(?<=[Ii]mage:\ )|(?<=docker://)|(?<=\bfor\ ))
      [a-z][\w./-]{{0,255}}+(?::\d++/[\w./-]++)?{_TAG}
    | (?:(?<=/manifests/)|(?<=\bmanifest\ )|(?<=\btag\ ))\w[\w.-]*+
    """,
    re.VERBOSE | re.ASCII,
)
_LABELLED_ID = lazy_pattern(
    r"((?:(?<![a-z])(?i:id)|(?<=[a-z])I[Dd]|(?i:(?:request|host|trace)id))(?:-2)?"
    r"""\\?["']?[:=]\ ?\\?["']?)[\w+/=.-]++"""
)
_BASE64 = re.compile(r"[\w+/-]{8,}+(?:=++(?![\w\"]))?", re.ASCII)
_CHANGING = lazy_pattern(
    rf"""
      \b[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}(?![0-9a-z])     # a uuid
    | (?<![\w:])(?:[0-9a-f]{{0,16}}+:){{2,8}}[0-9a-f]*+(?!\w)             # an IPv6 or MAC address
    | (?<![0-9a-z])[0-9a-f]{{8,}}+(?![0-9a-z])                            # a hexadecimal id
    | (?<=/)[0-9a-f]{{2}}(?=/[0-9a-f]{{32}})                              # the folder that is named after one
    | (?<=-)(?:{_GENERATED}{{5}}|{_GENERATED}{{8,10}})(?![0-9a-z])        # a generated suffix, or a template's hash
    | \b(?P<number>\d\w*+(?:[.:/,-]\d\w*+)*+%?)                           # a count, time, address or error code
    | \b(?=\w{{5}})[a-z]++\d++(?:[a-z]|(?<=\d{{3}}))\w*+                  # an id; not a name such as gp3 or x509
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
# Kubernetes cuts a long name at 58 characters before it adds the suffix, and the hyphen goes too.
_CUT_NAME = lazy_pattern(rf"(?<![a-z\d-])([a-z\d-]{{58}}){_GENERATED}{{5}}(?![a-z\d-])")
_BEFORE_ANY_CODE = lazy_pattern(r"(?i)(?:code|status|errno|signal|exit(?:ed)?|returned|sqlstate|\brc|\bora)\W{1,5}$")
_BEFORE_HTTP_CODE = lazy_pattern(
    r"(?i)(?:http(?:/[\d.]+)?|error|err|failed|response|responded|got|answered|replied|with)\W{1,5}$"
)
_TEMPORARY = lazy_pattern(r"(?<=/tmp/tmp)\.?\w{8,10}\b")
_FILE = lazy_pattern(r"(?<!\S)[^\s./]*+[./]\S++")
_RUN = lazy_pattern(r"#(?:[-.:/,+_]?#)+")


def substance(message: str) -> str:
    """The message without what changes from one repeat of the same complaint to the next."""
    lines = [_of_line(line) for line in message.removeprefix(COMBINED).split("\n")]
    if len(lines) == 1:
        return lines[0]
    # A tool that works on several files at once fails on them in another order at each try.
    forms = [_FILE.sub("#", line) for line in lines]
    count = Counter(forms)
    return " ".join(
        dict.fromkeys(form if count[form] > 1 else line for form, line in zip(forms, lines, strict=True) if line)
    )


def _of_line(line: str) -> str:
    kept: list[str] = []
    before = ""
    for word in line.split():
        if not (before[-1:].isdigit() and word.rstrip(".,:;)") in _UNITS):
            kept.append((_remembered if len(word) <= _LONGEST_REMEMBERED else _reduce)(before[-24:], word))
        before = word
    return " ".join(kept)


def _reduce(before: str, word: str) -> str:
    if _PLAIN.fullmatch(word) and "id" not in before.lower():
        return word
    text, start, pieces = f"{before} {word}", len(before) + 1, []
    for image in _IMAGE.finditer(text, start):
        pieces += [_without_ids(text[max(0, start - 25) : start], text[start : image.start()]), image[0]]
        start = image.end()
    return "".join(pieces) + _without_ids(text[max(0, start - 25) : start], text[start:])


_remembered = lru_cache(maxsize=2048)(_reduce)


def _without_ids(before: str, word: str) -> str:
    start = len(before)
    text = _LABELLED_ID.sub(lambda match: f"{match[1]}#" if match.end(1) >= start else match[0], before + word)
    word = _BASE64.sub(lambda match: "#" if _is_random(match[0]) else match[0], _TEMPORARY.sub("#", text[start:]))
    if len(word) >= 63:
        word = _CUT_NAME.sub(r"\1-#", word)

    def replace(match: re.Match[str]) -> str:
        number = match["number"]
        if number and number.isdigit() and len(number) <= 5:
            label = (before + word[max(0, match.start() - 24) : match.start()])[-24:]
            http = len(number) == 3 and "200" <= number < "600"
            mysql = len(number) == 4 and label.lower().rstrip(": ").endswith("error")
            if mysql or _BEFORE_ANY_CODE.search(label) or (http and _BEFORE_HTTP_CODE.search(label)):
                return number
        return "#"

    return _RUN.sub("#", _CHANGING.sub(replace, word))


def _is_random(text: str) -> bool:
    """Base64 and its like. A path with an id in it has few capitals, and loses only the id."""
    return not text.islower() and sum(map(str.isupper, text)) * 12 >= len(text) and not is_name(text.rstrip("="))
