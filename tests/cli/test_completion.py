"""The completion scripts, and the flags as click parses them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eventwatch.cli.main import COMMANDS, load_command
from tests.support.daemon import clean_environment, eventwatch


def in_shell(shell, script, home):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    path = f"{Path(sys.executable).parent}:{clean_environment()['PATH']}"
    variables = clean_environment({"HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config"), "PATH": path})
    return subprocess.run([shell, "-c", script], env=variables, capture_output=True, text=True, check=True).stdout


def test_bash_completion_is_installed_once_and_completes(tmp_path):
    (tmp_path / ".bashrc").write_bytes(b"# caf\xe9")
    script = """eventwatch --install-completion; eventwatch --install-completion; source ~/.bashrc
        COMP_WORDS=(eventwatch explain --o); COMP_CWORD=2; _eventwatch eventwatch; echo "${COMPREPLY[@]}" """
    assert in_shell("bash", script, tmp_path).splitlines()[-1] == "--output --only"
    assert (tmp_path / ".bashrc").read_bytes().count(b"source ") == 1


def test_fish_completes_commands_with_their_help(tmp_path):
    script = "eventwatch --show-completion | source; complete -C 'eventwatch wai'"
    assert in_shell("fish", script, tmp_path) == f"wait\t{COMMANDS['wait']}\n"


def test_zsh_is_given_quoted_candidates_or_files():
    def answer(line):
        return eventwatch(env={"_EVENTWATCH_COMPLETE": "complete_zsh", "_TYPER_COMPLETE_ARGS": line}).stdout

    assert "('record:Record a cluster, for `replay` or a bug report.')" in answer("eventwatch rec")
    assert answer("eventwatch replay ") == "_files\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    assert eventwatch(name, "--help").stdout.startswith(f"Usage: eventwatch {name} ")


def test_a_misspelt_command_is_named():
    ended = eventwatch("explian")
    assert (ended.returncode, "'explain'" in ended.stderr) == (2, True), ended.stderr


@pytest.mark.parametrize(
    ("flags", "variables", "values"),
    [
        ("", {}, {"read_logs": None, "watch": False, "at": None, "profile": [], "patience": "60s", "target": []}),
        ("--no-read-logs", {"READ_LOGS": "1"}, {"read_logs": False}),
        ("", {"READ_LOGS": "false", "WATCH": "true", "TRACE": ""}, {"read_logs": False, "watch": True, "trace": False}),
        ("job/a -Aojson", {"OUTPUT": "tree"}, {"target": ["job/a"], "all_namespaces": True, "output": "json"}),
        ("--from a,b --from -", {"PROFILE": "a b, c,"}, {"from_": ["a,b", "-"], "profile": ["a b", "c"]}),
    ],
)
def test_flags_win_over_variables(monkeypatch, flags, variables, values):
    for name, value in variables.items():
        monkeypatch.setenv(f"EVENTWATCH_{name}", value)
    given = load_command("explain").make_context("explain", flags.split()).params
    assert {name: given[name] for name in values} == values
