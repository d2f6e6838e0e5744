"""The judging half of the scene format, with no I/O: which lines a matcher picks, and whether an act held.

A matcher maps a line's keys to values: equal, or with a leading `~`, a regular expression searched in the value. None
asks for an absent key, `any` stands for the whole line, and `lines: N` asks for exactly N matches. An act may have

    expect: matchers that each need a line printed during the act
    first:  a matcher that the act's first line about that owner must meet; its `owner...` keys name the owner
    forbid: matchers that no such line may meet
    silent: true, if nothing at all may be printed
    hold:   seconds to keep listening after the expected lines
"""

import json
import re
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]


def matches(line: Json, matcher: Json) -> bool:
    fields = {**line, "any": json.dumps(line, ensure_ascii=False)} if "any" in matcher else line
    return all(_agrees(fields.get(key), wanted) for key, wanted in matcher.items() if key != "lines")


def select(lines: Iterable[Json], matcher: Json) -> list[Json]:
    return [line for line in lines if matches(line, matcher)]


def has_arrived(matcher: Json, lines: list[Json]) -> bool:
    """Whether there is no need to wait for more lines."""
    return len(select(lines, matcher)) >= matcher.get("lines", 1)


def awaited(act: Json) -> list[Json]:
    """The matchers for which a player waits, before it listens for `hold` seconds more."""
    return [*act.get("expect", ()), *([act["first"]] if act.get("first") else ())]


def judge(act: Json, lines: list[Json]) -> list[str]:
    """What is wrong with the lines printed during the act: nothing, if it held."""
    problems = []
    if first := act.get("first"):
        about_owner = select(lines, {key: wanted for key, wanted in first.items() if key.startswith("owner")})
        if not (about_owner and matches(about_owner[0], first)):
            problems.append(f"expected {json.dumps(first)} first, but got {json.dumps(about_owner[:1])}")
    for matcher in act.get("expect", ()):
        count = len(select(lines, matcher))
        if not (count == matcher["lines"] if "lines" in matcher else count):
            problems.append(f"expected {json.dumps(matcher)}, but {count} lines match")
    for line in lines:
        if act.get("silent"):
            problems.append(f"expected silence, but got {json.dumps(line)}")
        elif broken := [matcher for matcher in act.get("forbid", ()) if matches(line, matcher)]:
            problems.append(f"forbade {json.dumps(broken[0])}, but got {json.dumps(line)}")
    return problems


def _agrees(value: object, wanted: object) -> bool:
    if value is None or not (isinstance(wanted, str) and wanted.startswith("~")):
        return value == wanted
    return bool(re.search(wanted.removeprefix("~"), str(value), re.DOTALL))
