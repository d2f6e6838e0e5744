"""Takes out of objects and logs what must not travel in a bug report. All else is kept, for later releases to read."""

import json
import re
from typing import Any

from eventwatch.model.text import MASK, mask

NEVER_RECORDED = ("Secret", "ConfigMap")

# Copies of the whole object, which tools such as kubectl, kapp and Fleet leave in an annotation.
_DROPPED = re.compile(r"managedFields$|.*/(?:last-applied(?:-configuration)?|applied|original)$")
# They identify a machine for life, and no diagnosis needs them.
_MACHINE_IDS = ("machineID", "bootID", "systemUUID")
_ENVIRONMENT = re.compile(r"(?:env|\w*Env)(?:s|Vars?|ironment(?:Variables)?)?$|httpHeaders$")
_CREDENTIAL = re.compile(
    r"(?i)(?:pass(?:word|wd|phrase)|token|(?:access|api|private|secret|user)[_-]?key|client[_-]?secret"
    r"|userData(?:Base64)?|playbook)$"
)
_DEEPEST = 100
_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----")


def scrub(value: Any, room: int = _DEEPEST, *, in_text: bool = False) -> Any:
    """Any part of an object, at any depth, so that a pod template inside a custom resource is covered too."""
    if isinstance(value, str):
        return scrub_text(value, room)
    if isinstance(value, list):
        return [scrub(item, room - 1, in_text=in_text) for item in value] if room > 0 else []
    if isinstance(value, dict):
        kept = (key for key in value if room > 0 and not _DROPPED.match(key) and key not in _MACHINE_IDS)
        return {key: _field(key, value[key], room - 1, in_text) for key in kept}
    return value


def _field(key: str, value: Any, room: int, in_text: bool) -> Any:
    if key in ("labels", "matchLabels", "nodeSelector") and not in_text:
        return value  # Look-ups go by them.
    if isinstance(value, str):
        # JSON in text is masked as that text would be. In an object, "key" and "secret" name a toleration or a Secret.
        secret = _CREDENTIAL.search(key) or (in_text and _masked_whole(json.dumps({key: value})[:-1]))
        return MASK if secret and value else scrub_text(value, room)
    if isinstance(value, list | dict) and _ENVIRONMENT.match(key):
        return _names_only(value, room)
    if isinstance(value, list) and key.lower().endswith(("args", "arguments", "command", "options")):
        value = [_argument(before, each) for before, each in zip(["", *value], value, strict=False)]
    return scrub(value, room, in_text=in_text)


def _masked_whole(pair: str) -> bool:
    """Whether `mask` hides all of the value that follows a name."""
    return mask(pair).endswith((f" {MASK}", f' "{MASK}"'))


def _names_only(variables: list[Any] | dict[str, Any], room: int) -> Any:
    if isinstance(variables, dict):
        return dict.fromkeys(variables, MASK)
    return [
        scrub({key: entry[key] for key in ("name", "valueFrom") if key in entry}, room)
        if isinstance(entry, dict)
        else str(entry).partition("=")[0]
        for entry in variables
    ]


def _argument(before: Any, argument: Any) -> Any:
    """A flag such as --password makes the next argument a credential."""
    follows_flag = isinstance(before, str) and isinstance(argument, str) and before.startswith("-")
    return MASK if follows_flag and argument[:1] != "-" and _masked_whole(f"{before} {argument}") else argument


def scrub_text(text: str, room: int = _DEEPEST) -> str:
    """Masks text. JSON at its end stays JSON, so that a structured log can still be read."""
    head, brace, rest = text.partition('{"')
    if not brace or room <= 0:
        return mask(text)
    try:
        record = json.loads(brace + rest)
    except (ValueError, RecursionError):
        return mask(text)
    scrubbed = scrub(record, room - 1, in_text=True)
    return mask(head) + (brace + rest if scrubbed == record else json.dumps(scrubbed))


class LogScrubber:
    """Masks one log a line at a time. It remembers being inside a private key, which spans lines."""

    def __init__(self) -> None:
        self._in_key = False

    def __call__(self, line: str) -> str:
        hidden = self._in_key and "-----END" not in line
        self._in_key = (self._in_key or bool(_KEY_BEGINS.search(line))) and "-----END" not in line
        return MASK if hidden else scrub_text(line)
