"""No text in the files can act on the terminal, whichever field it stands in."""

import json
import re

import pytest
from rich.text import Text

from eventwatch.diagnosis.settings import Settings
from eventwatch.explain import screen
from eventwatch.explain.answer import Question
from eventwatch.explain.document import document
from eventwatch.explain.files import read
from eventwatch.explain.offline import survey_files
from tests.dump.samples import catalog, stuck_job

ESCAPE = "\x1b]0;title\x07\x9b2J\u202e"
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.mark.parametrize("word", ["shop", "copy", "FailedMount", "ContainerCreating", "not found", "Pending", "main"])
def test_escapes_are_spelled_out(word, tmp_path, capsys):
    text = json.dumps(stuck_job()).replace(word, json.dumps(word + ESCAPE)[1:-1])
    (tmp_path / "sent.json").write_text(text)
    settings = Settings(catalog(), trace=True)
    shown = ""
    for question in (Question(), Question("job", "copy" + ESCAPE * (word == "copy"))):
        found = survey_files(question, read([str(tmp_path)], None, settings.catalog), settings)
        shown += screen.rendered(found, named=bool(question.name)) + document(found)
    assert "job/copy" in shown
    assert not CONTROL.search(shown + capsys.readouterr().err)


def test_text_that_a_view_forgot_to_escape_is_escaped_on_its_way_out(tmp_path, monkeypatch):
    (tmp_path / "sent.json").write_text(json.dumps(stuck_job()))
    found = survey_files(Question(), read([str(tmp_path)], None, catalog()), Settings(catalog()))
    monkeypatch.setattr(screen, "traces", lambda _: [Text("\x1b[2J")])
    assert "\\x1b[2J" in screen.rendered(found, named=False)
