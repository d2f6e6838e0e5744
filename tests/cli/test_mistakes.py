"""A mistake in flags, a kubeconfig or a profile: one plain message that names the cause, and exit code 2."""

import json
import socket

import pytest

from tests.support.daemon import eventwatch


def refusal(*args, **options):
    result = eventwatch(*args, **options)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    (message,) = result.stderr.splitlines()
    return message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--patience soon", "--patience: 'soon' is not a duration"),
        ("--remind-every 0", "--remind-every: 0 is too short"),
        ("--format xml", "'xml' is not one of"),
        ("--listen 8080", "HOST:PORT"),
        ("--listen localhost:99999", "HOST:PORT"),
        ("-n Shop", "'Shop' is not the name of a namespace"),
        ("--only volsink", "no profile named volsink; there are: "),
        ("--remote far", "NAME=CONTEXT"),
        ("--report slack", "'slack' is not one of"),
        ("--leader-elect lock", "NAMESPACE/NAME"),
        ("--profile nowhere.yaml", "cannot read profile nowhere.yaml: No such file"),
        ("--kubeconfig nowhere", "cannot read kubeconfig nowhere: No such file"),
        ("--verbose", "No such option"),
    ],
)
def test_a_bad_flag(flags, cause):
    assert cause in refusal("run", *flags.split())


def test_a_variable_is_a_flag_and_its_lists_are_split_at_commas():
    assert "--stall-after: 'x'" in refusal("run", env={"EVENTWATCH_STALL_AFTER": "x"})
    assert "profile my files/a.yaml:" in refusal("run", env={"EVENTWATCH_PROFILE": "my files/a.yaml,b.yaml"})
    assert "no profile named nope" in refusal("run", env={"EVENTWATCH_ONLY": "job,nope"})


def kubeconfig(cluster=None, user=None, **changes):
    return json.dumps(
        {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u"}}],
            "clusters": [{"name": "k", "cluster": {"server": "https://127.0.0.1:1"} | (cluster or {})}],
            "users": [{"name": "u", "user": user or {"token": "hunter2"}}],
        }
        | changes
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no current-context"),
        ("users: [\n token: hunter2: {", "not valid YAML: line 2"),
        ("just words", "is not a kubeconfig"),
        (kubeconfig(**{"current-context": "gone"}), "no context named gone; it has: c"),
        (kubeconfig(users=[]), "no user named u"),
        (kubeconfig({"server": ""}), "has no server"),
        (kubeconfig({"certificate-authority": "ca.crt"}), "ca.crt"),
        (kubeconfig({"certificate-authority-data": "bm90IGEgY2VydA=="}), "cannot use the certificates"),
        (kubeconfig(user={"exec": {"apiVersion": "v1", "command": "no-such-plugin"}}), "no-such-plugin"),
    ],
    ids=range(9),
)
def test_a_broken_kubeconfig(tmp_path, content, cause):
    (file := tmp_path / "config").write_text(content)
    message = refusal("run", "--kubeconfig", file)
    assert cause in message
    assert "hunter2" not in message


def test_no_kubeconfig_at_all(tmp_path):
    assert "no kubeconfig at" in refusal("run", env={"KUBECONFIG": str(tmp_path / "none")})


def test_a_port_that_is_taken(tmp_path):
    (file := tmp_path / "config").write_text(kubeconfig())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"cannot listen on {address}: Address already in use" in refusal(
            "run", "--kubeconfig", file, "--listen", address
        )


def test_a_shown_profile_is_one_to_start_from_and_check_names_its_mistakes(tmp_path):
    assert "ReplicationSource" in eventwatch("profile", "list").stdout
    (file := tmp_path / "mine.yaml").write_text(shown := eventwatch("profile", "show", "job").stdout)
    assert eventwatch("profile", "check", file).stdout == f"{file}: profile job is valid\n"
    file.write_text(shown.replace("active:", "activ:"))
    checked = eventwatch("profile", "check", file)
    assert checked.returncode == 2
    assert "owners[0].activ: unknown key; did you mean active?" in checked.stderr
