"""The flags that several commands share. Each is also a variable, EVENTWATCH_<FLAG>."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from eventwatch.cli.command import Declaration, option
from eventwatch.model.errors import UserError
from eventwatch.model.times import parse_duration

if TYPE_CHECKING:
    from eventwatch.cluster.clusters import ClusterOptions
    from eventwatch.diagnosis.settings import Settings
    from eventwatch.profiles.catalog import Catalog

_LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_MOST_COPIED = 10


def flag(name: str, help_: str, *short: str, **settings: Any) -> Declaration:
    return option(f"--{name}", *short, help=help_, envvar="EVENTWATCH_" + name.upper().replace("-", "_"), **settings)


def repeatable(name: str, help_: str, *short: str, metavar: str, **settings: Any) -> Declaration:
    return flag(name, f"{help_} Repeatable.", *short, metavar=metavar, **settings)


Kubeconfig = Annotated[
    str | None, flag("kubeconfig", "Default: where kubectl looks, or the pod's account.", metavar="PATH")
]
Context = Annotated[str | None, flag("context", "The kubeconfig context of the owners' cluster.", metavar="NAME")]
Remotes = Annotated[
    list[str] | None, repeatable("remote", "Reach the cluster of that name through a context.", metavar="NAME=CONTEXT")
]
Discover = Annotated[bool, flag("discover-clusters", "Reach other clusters with the operator's own tokens.")]
Profiles = Annotated[
    list[str] | None,
    repeatable("profile", "A profile file or folder; replaces a built-in of its name.", metavar="PATH"),
]
Only = Annotated[list[str] | None, repeatable("only", "Use only the profile of this name.", metavar="NAME")]
Follow = Annotated[
    list[str] | None,
    repeatable("follow", "Also take every object of this kind, though it has no profile or label.", metavar="KIND"),
]
ReadLogs = Annotated[bool, flag("read-logs", "Read the logs of failed containers, and the operator's.")]
LogsIfAllowed = Annotated[
    bool | None,
    option(
        "--read-logs/--no-read-logs",
        help="Read the logs of failed containers, and the operator's. Default: if you may.",
        envvar="EVENTWATCH_READ_LOGS",
    ),
]
Patience = Annotated[str, flag("patience", "How long to wait out what healthy runs also have.", metavar="DURATION")]
StallAfter = Annotated[str, flag("stall-after", "When a phase that should be short is a stall.", metavar="DURATION")]
MaxDuration = Annotated[
    str, flag("max-duration", "How long a run may last that has nothing to be measured by.", metavar="DURATION")
]
MAX_DURATION = "24h"
MaxAge = Annotated[str | None, flag("max-age", "How old a recurring owner's last success may be.", metavar="DURATION")]
CopyLabels = Annotated[
    list[str] | None,
    repeatable(
        "copy-label", "Copy this label of the owner, or of its data's namespace, as label_NAME.", metavar="NAME"
    ),
]
Lookback = Annotated[str, flag("lookback", "How old a failure may be to be reported at the start.", metavar="DURATION")]
RemindEvery = Annotated[str, flag("remind-every", "How often an open finding is repeated.", metavar="DURATION")]
OwnerNamespaces = Annotated[
    list[str] | None, repeatable("namespace", "Where owners are looked for; default: everywhere.", "-n", metavar="NAME")
]
LineFormat = Annotated[Literal["json", "mtc", "console"], flag("format", "The form of a line.")]
Progress = Annotated[bool, flag("progress", "Also print each change of phase.")]


def duration(name: str, text: str, *, least: float = 0) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise UserError(f"--{name}: {error}") from None
    if seconds < least:
        raise UserError(f"--{name}: {text} is too short; the least is {least:g}s")
    return seconds


def max_duration(text: str) -> float:
    return duration("max-duration", text) or math.inf


def max_age(text: str | None) -> float | None:
    return duration("max-age", text) or None if text else None


def names(values: list[str] | None) -> list[str]:
    """For values that cannot hold a comma, a flag takes a list as a variable does."""
    return list(dict.fromkeys(name.strip() for value in values or () for name in value.split(",")))


def label_names(values: list[str] | None) -> tuple[str, ...]:
    for name in (found := names(values)):
        if not re.fullmatch(r"([a-z0-9.-]{1,253}/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", name, re.ASCII):
            raise UserError(f"--copy-label: {name!r} is not the name of a label, such as team or example.com/team")
    if len(found) > _MOST_COPIED:
        raise UserError(f"--copy-label: a line has room for {_MOST_COPIED} labels, not {len(found)}")
    return tuple(found)


def namespace(name: str) -> str:
    if not re.fullmatch(_LABEL, name):
        raise UserError(f"{name!r} is not the name of a namespace: use lower-case letters, digits and hyphens")
    return name


def lease(text: str) -> tuple[str, str]:
    if not re.fullmatch(rf"{_LABEL}/{_LABEL}(\.{_LABEL})*", text):
        raise UserError(f"--leader-elect: {text!r} is not of the form NAMESPACE/NAME")
    where, _, name = text.partition("/")
    return where, name


def address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|((?:[A-Za-z0-9-]{1,63}\.?)*+)):([0-9]{1,5})", text)
    if not match or not 0 < int(match[3]) < 65536:
        raise UserError(f"--listen: {text!r} is not of the form HOST:PORT, such as 127.0.0.1:8080 or :8080")
    return match[1] or match[2], int(match[3])


def catalog(profiles: list[str] | None, only: list[str] | None = None, follow: list[str] | None = None) -> "Catalog":
    from eventwatch.profiles.catalog import Catalog

    return Catalog([Path(path) for path in profiles or ()], names(only), names(follow))


def line_settings(given: dict[str, Any], *, check_idle: bool = False) -> "Settings":
    """From the parameters that `run` and `replay` share."""
    from eventwatch.diagnosis.settings import Settings

    return Settings(
        catalog(given["profile"], given["only"], given["follow"]),
        namespaces=tuple(map(namespace, names(given["namespace"]))),
        patience=duration("patience", given["patience"]),
        stall_after=duration("stall-after", given["stall_after"]),
        remind_every=duration("remind-every", given["remind_every"], least=1),
        lookback=duration("lookback", given["lookback"]),
        read_logs=given["read_logs"],
        max_age=max_age(given["max_age"]),
        max_duration=max_duration(given["max_duration"]),
        copy_labels=label_names(given["copy_label"]),
        check_idle=check_idle,
        # mig-controller prints each Warning at once.
        no_patience_for=frozenset(["mtc"] if given["format_"] == "mtc" else []),
    )


def reach(
    kubeconfig: str | None, context: str | None, remotes: list[str] | None = None, discover: bool = False
) -> "ClusterOptions":
    from eventwatch.cluster.clusters import ClusterOptions

    contexts: dict[str, str] = {}
    for remote in remotes or ():
        name, _, remote_context = remote.partition("=")
        if not (name and remote_context):
            raise UserError(f"--remote: {remote!r} is not of the form NAME=CONTEXT")
        if contexts.setdefault(name, remote_context) != remote_context:
            raise UserError(f"--remote: cluster {name} is given two contexts")
    return ClusterOptions(kubeconfig, context, contexts, discover)
