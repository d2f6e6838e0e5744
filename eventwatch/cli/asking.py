"""What the commands share that ask one question of a cluster, or of files."""

import atexit
import contextlib
import gc
import itertools
import logging
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, NoReturn

import click

from eventwatch.cli import options
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag, repeatable
from eventwatch.model.errors import UserError
from eventwatch.model.text import printable
from eventwatch.model.times import parse_time

if TYPE_CHECKING:
    from eventwatch.diagnosis.settings import Settings

_FILE_SUFFIXES = (".yaml", ".yml", ".json", ".gz", ".tgz", ".xz", ".tar", ".zip")


def _complete_namespace(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from eventwatch.explain import completion

    with contextlib.suppress(Exception):
        found = run_loop(completion.namespaces(options.reach(context.params["kubeconfig"], context.params["context"])))
        return [name for name in found if name.startswith(incomplete)]
    return []


Namespaces = Annotated[
    list[str] | None,
    repeatable(
        "namespace",
        "Where to look; default: where kubectl does.",
        "-n",
        metavar="NAME",
        shell_complete=_complete_namespace,
    ),
]
AllNamespaces = Annotated[bool, flag("all-namespaces", "Look in every namespace.", "-A")]
From = Annotated[
    list[str] | None,
    repeatable("from", "Look at kubectl's output, a dump or a recording, not a cluster; - is stdin.", metavar="PATH"),
]
At = Annotated[
    str | None, flag("at", "With --from: when now is. Default: the newest time in the files.", metavar="TIME")
]


def namespaces(given: list[str] | None, everywhere: bool) -> tuple[str, ...] | None:
    return ("",) if everywhere else tuple(map(options.namespace, options.names(given))) or None


def words_and_paths(words: list[str], paths: list[str]) -> tuple[list[str], list[str]]:
    """`--from a.yaml b.yaml`, as a shell's glob gives it, leaves all paths but the first among the words."""
    after_flag = list(itertools.dropwhile(lambda word: word.partition("=")[0] != "--from", sys.argv))
    more = [
        word
        for word in words
        if word in after_flag and (word == "-" or word.endswith(_FILE_SUFFIXES) or os.path.lexists(word))
    ]
    return [word for word in words if word not in more], [*paths, *more]


def kind_and_name(words: list[str]) -> tuple[str, str]:
    """kubectl takes `job/copy` and `job copy` alike."""
    parts = [part for word in words for part in word.split("/")]
    if len(parts) > 2 or not all(parts):
        raise UserError(f"{' '.join(words)!r} is not of the form KIND/NAME, such as replicationsource/orders")
    kind, name, *_ = *parts, "", ""
    return kind, name


def time_of(text: str | None, paths: list[str]) -> float | None:
    if text is None:
        return None
    if not paths:
        raise UserError("--at needs --from: a live cluster can be seen only as it is now")
    if (time := parse_time(text)) is None:
        raise UserError(f"--at: {text!r} is not a time: write it as in 2026-03-01T10:20:00Z")
    return time


@contextlib.contextmanager
def looking(settings: "Settings") -> Iterator[None]:
    """To be entered once the imports are done, during which the caller has turned garbage collection off."""
    logging.basicConfig(format="eventwatch: %(message)s")
    logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)
    for message in settings.catalog.displaced:
        logging.getLogger("eventwatch").warning(printable(message))
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        # Python's own exit code for a crash would read as "there are findings".
        raise UserError(f"cannot look; this is a bug in eventwatch: {error!r}") from None


def import_aiohttp() -> None:
    """Keeps it from reading the system's CAs, at 50 ms, for a default TLS context that no Client uses."""
    given = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    try:
        import aiohttp  # noqa: F401
    finally:
        del os.environ["SSL_CERT_FILE"]
        os.environ.update({} if given is None else {"SSL_CERT_FILE": given})


def exit_at_once(code: int) -> NoReturn:
    """For a command that has used only print_answer, which keeps no buffer. Python would free each object first."""
    atexit._run_exitfuncs()
    os._exit(code)
