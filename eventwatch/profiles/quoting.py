"""Picks the lines of a tool's log that say why it failed.

The exit code has decided that the run failed, so the last error is always quoted, whatever follows it. The words of the
log only decide how far back the quote starts: healthy runs log errors too, and those before a recovery are left out.
Lines are picked by their index, and `quote` turns them into a message.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from eventwatch.model.masking import mask_after
from eventwatch.model.masking.shapes import PRIVATE_KEY
from eventwatch.model.patterns import lazy_pattern
from eventwatch.model.text import MASK, clean, cut, substance, without_colours
from eventwatch.profiles.json_lines import in_words

_MOST_ERRORS = 6
_MOST_READ = 5_000
_LONGEST_LINE = 2_000
_ORDINARY_RUN = 25
"""After so many ordinary lines, the tool has resumed its work."""
_LONGEST_USAGE = 200
"""The ordinary lines that a tool may print on its way out, such as a usage text."""
_CLOSING_LINES = 3


class _Line(Enum):
    NOISE = auto()
    """A stack frame, a shell's trace or debug output."""
    ORDINARY = auto()
    RECOVERY = auto()
    """It says that what a tool tries again or falls back on has worked."""
    WARNING = auto()
    """It tells of an error, but at a lower level, or as one that is ignored."""
    VERDICT = auto()
    """It says that the run failed, and not why."""
    ERROR = auto()


_FRAME = lazy_pattern(
    r"""\s+at\ \S+ | \s+\.\.\.\ \d+\ more | \s+File\ " | \s+\S+\.(?:go|s|c):\d+ | goroutine\ \d+\ \[ | \[signal\ SIG
    | Traceback\ \(most\ recent | During\ handling\ of\ the\ above | The\ above\ exception\ was | created\ by\ \S+\.""",
    re.VERBOSE,
)
_GO_PLACE = lazy_pattern(r"\s+\S+\.(?:go|s):\d+")
_TRACE = lazy_pattern(r"\++ |.{0,60}?(?:\b(?:trace|debug): |\b(?:TRACE|DEBUG|LOG7)\b|level\W{1,3}(?:trace|debug))")
_STUNNEL_ERROR = lazy_pattern(r"\[!\] |[\d.: ]{0,30}LOG[0-3]\[")
_LEVEL = lazy_pattern(
    r"""(?P<klog>[IWEF])\d{4}\ \d | .{0,80}?(?:\b(?:level|severity)"?[=:]\ ?"?(?P<named>[A-Za-z]+)
    | \b(?P<word>INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRIT(?:ICAL)?|SEVERE|PANIC
        |(?i:warning|info|notice)(?=[:\]]))\b)""",
    re.VERBOSE,
)
_NO_ERROR = lazy_pattern(
    r"""(?i)\b(?:0|no|without)\ (?:\w+\ )?(?:errors?|fail\w+)\b(?!\ code)
    | \b(?:err(?:or)?s?|fail\w+)"?\ ?[=:]\ {0,20}(?:0\b|""|null|<nil>|none|false|\[\])""",
    re.VERBOSE,
)
_TROUBLE = lazy_pattern(
    r"""(?i:(?<![\w/-])(?:error|fatal|fail(?:ed|ure|s)?|panic|denied|cannot|can't|unable|refused|timed\ out|no\ space
      |not\ found|no\ such|could\ ?n[o']t|not\ permitted|forbidden|unauthorized|does\ not\ exist|read-only\ file
      |unbound\ variable|segmentation\ fault|out\ of\ memory|killed|exceeded|unreachable|invalid|reset\ by\ peer
      |broken\ pipe|exception|no\ route|not\ responding|unexpectedly|closed\ by\ remote|stale\ file|too\ many\ open
      |errors\ ignored)(?![\w/-]|\.\w))
    | \w(?:Error|Exception)\b""",
    re.VERBOSE,
)
_IGNORED = lazy_pattern(r"(?i)\b(?:ignor(?:ed|ing)|continuing|non-fatal|harmless|falling back)\b")
_RECOVERY = lazy_pattern(
    r"(?i)(?!.*\b(?:not?|never|false)\b).*\b(?:created|saved|(?:re)?connected|established|initiali[sz]ed|succeeded"
    r"|recovered|is (?:ready|up)|accepting connections)\b"
)
_VERDICT = lazy_pattern(
    r"(?i)\b(?:see|check) (?:the )?(?:previous|above|logs?)\b|\b(?:errors?|output) above|previous errors"
    r"|\bat least one\b|\b(?:with|encountered|had|were) (?:\d+ |IO )?errors(?!(?: and)?: \S)"
    r"|\berrors ignored|[ (]\d+ fatal error(?!:)|^rsync error: .*\(code"
)
_VERDICT_WORDS = lazy_pattern(
    r"(?i)\b(?:error|fatal|fail\w*|exit\w*|code|status|with|returned|non-zero|abort\w*|giving|gave|up|after|attempts?"
    r"|retries|the|has|at|on|line|result|info|level|msg|time|command|backup|restore|job|script|operation|run"
    r"|r?sync\w*|upload|dump|process|terminated|retry\w*|in|seconds?"
    r"|context (?:deadline exceeded|canceled))\b"
)
_EXPLAINS = lazy_pattern(
    r"(?i)\s+\S|(?:detail|hint|reason|cause|caused by|because|please|try|is there)\b|.{0,80}\bcan be used\b"
)
_DIAGNOSTIC = lazy_pattern(r"[a-z/][\w./-]{1,40}: ")
_NUMBERED = lazy_pattern(r"[a-z][\w.-]{1,40}: \([1-9]\d*\) ")
_KLOG_HEAD = lazy_pattern(r"[IWEF]\d{4} [\d:.]+ +\d+ \S+\] ")


def split_log(text: str) -> list[str]:
    """The lines that are not blank. A private key spans lines, so it has to go before any are picked."""
    text = PRIVATE_KEY.sub(lambda key: key[0].removesuffix(key[1]) + MASK, without_colours(text))
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def standing_errors(lines: list[str], *, killed: bool = False) -> list[int]:
    """The errors that a failed run ended on, each with the lines that explain it.

    A run that was `killed` did not fail by its own account, so an error that it had recovered from is not quoted.
    """
    found: dict[_Line, list[int]] = {_Line.ERROR: [], _Line.WARNING: [], _Line.VERDICT: []}
    ordinary, resumed, seeks_cause, recovered = 0, False, False, False
    for index, kind in _backwards(lines):
        ordinary = ordinary + 1 if kind is _Line.ORDINARY else ordinary if kind is _Line.NOISE else 0
        # tar and rsync skip an error, and fail because of it at the end. So the search continues past a verdict that
        # stands alone or refers to earlier errors.
        if kind is _Line.VERDICT:
            seeks_cause |= not found[_Line.ERROR] or bool(_VERDICT.search(lines[index][:_LONGEST_LINE]))
        seeks_cause &= kind is not _Line.ERROR
        resumed |= ordinary >= _ORDINARY_RUN
        if kind in found:
            if not ((resumed or recovered) and kind is _Line.WARNING):
                found[kind].append(index)
        elif not seeks_cause and (
            kind is _Line.RECOVERY or ordinary >= (_ORDINARY_RUN if found[_Line.ERROR] else _LONGEST_USAGE)
        ):
            if killed or any(found.values()):
                break
            recovered, ordinary = True, 0
    causes = found[_Line.ERROR] or found[_Line.WARNING] or _last_words(lines, found[_Line.VERDICT])
    causes = [*causes, *_numbered_error(lines, causes)]
    first = min(causes, default=-1)
    later = [index for index in (*found[_Line.VERDICT], *found[_Line.WARNING]) if index > first]
    picked = _with_explanations(lines, _distinct(lines, sorted({*causes, *later})))
    # The tool may have recovered, and then failed in words that are not known here: show how the log ends too.
    closing = last_lines(lines)[-_CLOSING_LINES:] if picked and recovered else []
    return list(dict.fromkeys(picked + closing))


def _last_words(lines: list[str], verdicts: list[int]) -> list[int]:
    """An error in unknown words is still known by its place and form: `tool: text`, just before a verdict."""
    before = [index - 1 for index in verdicts if index and _DIAGNOSTIC.match(lines[index - 1])]
    return [index for index in before if _kind_of(lines, index) is _Line.ORDINARY]


def _numbered_error(lines: list[str], errors: list[int]) -> list[int]:
    """A tool may give its error a number, and no word for trouble: `curl: (60) SSL certificate problem`."""
    end = min(errors, default=len(lines))
    return [index for index in range(max(0, end - _CLOSING_LINES), end) if _NUMBERED.match(lines[index])]


def latest_errors(lines: list[str]) -> list[int]:
    errors = [index for index, kind in _backwards(lines) if kind in (_Line.ERROR, _Line.VERDICT, _Line.WARNING)]
    return sorted(_distinct(lines, errors, last=0))


def matching_errors(lines: list[str], pattern: str, after: int) -> list[int]:
    """The lines that match, back to the last recovery before one, each with the `after` lines that follow it."""
    search = re.compile(pattern).search
    matches: list[int] = []
    for index in reversed(range(len(lines))):
        if search(lines[index][:_LONGEST_LINE]):
            matches.append(index)
        elif matches and matches[-1] - index < _MOST_READ and _kind_of(lines, index) is _Line.RECOVERY:
            break
    picked = _distinct(lines, matches[::-1])
    return list(dict.fromkeys(i for index in picked for i in range(index, min(len(lines), index + 1 + after))))


def last_lines(lines: list[str]) -> list[int]:
    """How the log ends, back to its last error."""
    picked: list[int] = []
    for index, kind in _backwards(lines):
        if len(picked) == _MOST_ERRORS or kind is _Line.ERROR:
            break
        picked.append(index)
    return picked[::-1]


def quote(lines: list[str], picked: list[int]) -> str:
    """The lines, masked. Only one that is longer than a screen is cut."""
    quoted: list[str] = []
    for index in picked:
        line = mask_after(lines[index - 1] if index else "", clean(in_words(lines[index])))
        quoted.append(cut(line, 600 if quoted else _LONGEST_LINE))
    return "\n".join(dict.fromkeys(quoted))


def _backwards(lines: list[str]) -> Iterator[tuple[int, _Line]]:
    for index in reversed(range(max(0, len(lines) - _MOST_READ), len(lines))):
        yield index, _kind_of(lines, index)


def _kind_of(lines: list[str], index: int) -> _Line:
    line = lines[index][:_LONGEST_LINE]
    in_traceback = any(before.lstrip().startswith('File "') for before in lines[max(0, index - 2) : index])
    go_function = " " not in line.partition("(")[0] and index + 1 < len(lines) and _GO_PLACE.match(lines[index + 1])
    if _FRAME.match(line) or go_function or (in_traceback and line[0].isspace()):
        return _Line.NOISE
    if in_traceback and lines[index - 1][0].isspace():
        return _Line.ERROR  # The exception, whatever it is called.
    level = _LEVEL.match(line)
    initial = level[level.lastgroup or 0][0].upper() if level else ""
    severe = bool((initial and initial in "EFCSP") or _STUNNEL_ERROR.match(line))
    if _TRACE.match(line) and (line.startswith("+") or not severe):
        return _Line.NOISE
    said = _NO_ERROR.sub("", line)
    if not (severe or _TROUBLE.search(said)):
        return _Line.RECOVERY if _RECOVERY.match(said) else _Line.ORDINARY
    if _VERDICT.search(line) or not re.search("[^\\W\\d]{2}", _VERDICT_WORDS.sub("", _text_of(line))):
        return _Line.VERDICT
    return _Line.WARNING if (initial and not severe) or _IGNORED.search(line) else _Line.ERROR


def _text_of(line: str) -> str:
    head = _KLOG_HEAD.match(line)
    return line[head.end() if head else 0 : _LONGEST_LINE]


def _distinct(lines: list[str], indexes: list[int], last: int = 2) -> list[int]:
    """The first few that differ in substance and the `last` few, each in its latest wording."""
    latest: dict[str, int] = {}
    for index in indexes if len(indexes) <= 400 else indexes[:200] + indexes[-200:]:
        said = substance(_text_of(lines[index]))
        latest[said] = max(index, latest.get(said, 0))
    picked = list(latest.values())
    return picked if len(picked) <= _MOST_ERRORS else picked[: _MOST_ERRORS - last] + picked[len(picked) - last :]


def _with_explanations(lines: list[str], errors: list[int]) -> list[int]:
    picked = []
    for error in errors:
        picked.append(error)
        for index in range(error + 1, min(len(lines), error + 3)):
            explains = lines[index - 1].endswith(":") or _EXPLAINS.match(lines[index])
            if not explains or _kind_of(lines, index) is _Line.NOISE:
                break
            picked.append(index)
    return list(dict.fromkeys(picked))
