"""Text as people paste it: with colours, a prompt, a Markdown fence or prose around it, or not YAML at all."""

import json
import re
from collections.abc import Iterator

_COLOUR = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
# Web pages and chat programs indent with no-break spaces.
_INDENT = re.compile(rb"^(?:[ -]*+\xc2\xa0)++", re.MULTILINE)
_OPENS = re.compile(r"([ >]*+)(?:(?:- )?(?:apiVersion|kind|items|metadata):(?: |$)|\{\s*(?:\"|$)|\[\s*(?:\{|$))")
_GOES_ON = re.compile(r"[ \t#]|[a-z][A-Za-z]*:(?: |$)|- |---$|[\[\]{}],?$|\{\s*\"")
_MESSAGE = re.compile(r"(?:error|warning): ")
_NESTED = re.compile(r"[ >]*  (?:- )?\"?[\w./-]+\"?:(?: |$)")
_DESCRIBED = re.compile(r"^[ >]*Name: {2,}\S+\s*\n(?:.*\n){0,8}?[ >]*(?:Namespace|Labels|Annotations): ", re.MULTILINE)
_TABLE = re.compile(r"^[ >]*(?:NAMESPACE {2,})?(?:NAME|LAST SEEN) {2,}[A-Z]{3}", re.MULTILINE)


def without_colours(data: bytes) -> bytes:
    data = _COLOUR.sub(b"", data) if b"\x1b" in data else data
    return _INDENT.sub(lambda match: match[0].replace(b"\xc2\xa0", b" "), data) if b"\xc2\xa0" in data else data


def _decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def blocks(data: bytes) -> Iterator[bytes]:
    """Each stretch of YAML or JSON amid other text. Raises a ValueError if other text stands inside one."""
    block: list[str] = []
    margin, interrupted = "", False
    for line in _decoded(data).split("\n"):
        line = line.rstrip()
        inside = (
            line[len(margin) :] if line.startswith(margin.rstrip() if len(line) < len(margin) else margin) else None
        )
        if block and not line:
            block.append("")
        elif block and inside is not None and (not inside or (_GOES_ON.match(inside) and not _MESSAGE.match(inside))):
            block.append(inside)
        elif block:
            yield "\n".join(block).encode()
            block, interrupted = [], not line.lstrip(" >").startswith(("```", "~~~"))
        elif interrupted and _NESTED.match(line):
            raise ValueError("other text stands in the middle of an object")
        elif opening := _OPENS.match(line):
            margin = opening[1]
            block, interrupted = [line[len(margin) :]], False
        else:
            interrupted &= not line
    if block:
        yield "\n".join(block).encode()


def printed_form(data: bytes) -> str:
    """In words, which of kubectl's forms for people this is. Empty if none."""
    text = _decoded(without_colours(data))
    if _DESCRIBED.search(text):
        return "the output of `kubectl describe`"
    return "a table from `kubectl get`" if _TABLE.search(text) else ""
