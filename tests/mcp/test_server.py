"""`eventwatch mcp` through the SDK's own client, on the real API server."""

import json
import subprocess

from mcp import Client, StdioServerParameters

from tests.cluster.rig import job, pod, stick
from tests.recording import rig
from tests.support.daemon import COMMAND, clean_environment, eventwatch

LONG = f"cannot mount: {'the array is busy, ' * 30}call the vendor"


def client(*flags, **variables):
    arguments = [*COMMAND[1:], "mcp", *map(str, flags)]
    return Client(StdioServerParameters(command=COMMAND[0], args=arguments, env=clean_environment(variables)))


async def ask(assistant, tool, *, refused=False, **arguments):
    result = await assistant.call_tool(tool, arguments)
    (content,) = result.content
    print(content.text)
    assert result.is_error == refused, content.text
    return content.text


async def test_the_causes_fit_a_page_and_one_can_be_had_in_full(stage, audit):
    for number in range(22):
        stick(stage, f"copy-{number}")
    stage.act(objects=[job("wordy"), pod("wordy")])
    stage.act(events=[{"object": "Pod/shop/wordy", "reason": "FailedMount", "message": LONG}])
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    metadata = {"namespace": "shop", "name": "data"}
    stage.put({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim})
    # A variable that is meant for the command line must not reach the tools.
    async with client("--kubeconfig", stage.plane.kubeconfig, "--patience=0", EVENTWATCH_WATCH="1") as assistant:
        tools = (await assistant.list_tools()).tools
        assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {"explain", "coverage", "timeline"}

        listed = await ask(assistant, "explain")
        assert ("23 stuck" in listed, "page=2" in listed, LONG in listed) == (True, False, False)
        assert ("the array is busy" in listed, "job/wordy in shop" in listed) == (True, True)
        assert LONG in await ask(assistant, "explain", target="job/wordy", namespace="shop")
        assert "none is under way" in await ask(assistant, "explain", selector="team=other")

        assert "unprotected shop/data" in await ask(assistant, "coverage", namespace="shop")
        (row,) = json.loads(await ask(assistant, "coverage", claim="data"))["claims"]
        assert (row["state"], row["protectedBy"]) == ("unprotected", [])

        wordy = {"target": "job/wordy", "namespace": "shop"}
        history = await ask(assistant, "timeline", **wordy)
        assert ("FailedMount on wordy (open)" in history, "wordy: stuck" in history, LONG in history) == (
            True,
            True,
            False,
        )
        assert LONG in await ask(assistant, "timeline", **wordy, part="wordy")
    assert {request.verb for request in audit.requests()} <= {"get", "list", "watch"}


async def test_files_are_served_and_a_bad_question_gets_its_reason(tmp_path):
    objects = {"apiVersion": "v1", "kind": "List", "items": [rig.job(), rig.crashed(10)]}
    (tmp_path / "shop.json").write_text(json.dumps(objects))
    async with client("--from", tmp_path / "shop.json", "--at", rig.at(60)) as assistant:
        assert "ContainerFailed" in await ask(assistant, "explain", target="job/copy")
        assert "did you mean copy?" in await ask(assistant, "explain", target="job/coppy", refused=True)
        assert "KIND/NAME" in await ask(assistant, "explain", target="--watch", refused=True)
        assert "not the name of a namespace" in await ask(assistant, "explain", namespace="-w", refused=True)


def test_a_bad_flag_is_refused_at_the_start():
    ended = eventwatch("mcp", "--patience", "soon")
    assert (ended.returncode, ended.stdout, "not a duration" in ended.stderr) == (2, "", True)


def test_it_ends_with_its_stdin_or_at_sigterm():
    ping = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
    for end, code in ((lambda process: process.stdin.close(), 0), (subprocess.Popen.terminate, 143)):
        with subprocess.Popen([*COMMAND, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
            process.stdin.write(ping)
            assert json.loads(process.stdout.readline())["id"] == 1
            end(process)
            assert process.wait(30) == code
