"""Replays a recording in this process, which saves starting a program for each."""

from pathlib import Path

from eventwatch.cli import options
from eventwatch.cli.main import load_command
from eventwatch.recording.player import Player
from eventwatch.recording.reader import open_recording
from eventwatch.replay.replay import updates
from eventwatch.report.lines import Printer
from tests.support.daemon import parse_line
from tests.support.matching import Json


def replay(recording: Path, flags: list[str]) -> list[Json]:
    """The lines of `eventwatch replay RECORDING FLAGS`. A bug or a failing expression in a profile fails the test."""
    given = load_command("replay").make_context("replay", [str(recording), *flags]).params
    settings = options.line_settings(given)
    output: list[bytes] = []
    with open_recording(str(recording)) as reader:
        player = Player(reader, settings.catalog.ignored_annotations)
        printer = Printer(output.append, "json", progress=given["progress"], colour=False, clock=lambda: player.now)
        for update in updates(player, settings):
            if update.bug:
                raise update.bug
            assert not update.errors
            for change in update.changes:
                printer(change)
    assert not reader.cut_short
    return [parse_line(raw) for raw in output]
