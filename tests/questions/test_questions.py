"""Each case is put to the real command. tests/support/questions.py has the format."""

import json
import re
import shlex

import pytest

from eventwatch.model.times import format_time
from tests.support import questions
from tests.support.daemon import eventwatch


@pytest.mark.parametrize("name", questions.NAMES)
def test_the_answers_are_right(name, tmp_path):
    case = questions.load(name)
    path = questions.write(case, tmp_path / "cluster")
    for question in case["ask"]:
        assert question.keys() <= {"run", "exit", "says", "never", "causes"}
        command = [*shlex.split(question["run"]), "--from", path, "--at", format_time(questions.NOW)]
        answer = eventwatch(*command)
        print(text := answer.stdout + answer.stderr)
        assert answer.returncode in question["exit"]
        assert "Traceback" not in text
        assert [pattern for pattern in question.get("says", ()) if not re.search(pattern, text)] == []
        assert [pattern for pattern in question.get("never", ()) if re.search(pattern, text)] == []
        if "causes" in question:
            assert len(json.loads(eventwatch(*command, "-o", "json").stdout)["causes"]) in question["causes"]
