"""The plugin file in the real k9s, on a terminal of tmux's."""

import shutil
import sys
from pathlib import Path

import pytest

from eventwatch.demo.processes import poll
from tests.deploy import tools
from tests.support import scenes
from tests.support.daemon import clean_environment

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize(
    ("view", "row", "keys", "answer"),
    [
        ("jobs shop", "copy", [], ["Job shop/copy is stuck", "FailedMount"]),
        ("pods all", "copy-x7k2p", [], ["shop/copy-x7k2p", "FailedMount"]),
        ("pods shop", "copy-x7k2p", ["Enter", "<containers>"], ["shop/copy-x7k2p", "FailedMount"]),
        ("replicationsources shop", "orders", [], ["ReplicationSource shop/orders"]),
        ("nodes", "k9s-node", ["/k9s-node\r", "k9s-node>"], ["Node k9s-node"]),
    ],
)
def test_one_key_explains_the_row_and_q_returns(stage, cleanup, tmp_path, view, row, keys, answer):
    stage.act(scenes.load("job-dedup")["acts"][0])
    source = {"apiVersion": "volsync.backube/v1alpha1", "kind": "ReplicationSource", "spec": {"paused": True}}
    stage.put(source | {"metadata": {"namespace": "shop", "name": "orders"}})
    stage.put({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "k9s-node"}})
    shutil.copytree(tools.DEPLOY / "k9s", tmp_path / ".config" / "k9s" / "plugins")
    (tmp_path / ".config" / "k9s" / "config.yaml").write_text("k9s: {skipLatestRevCheck: true}")
    k9s = tools.conda_package("k9s=0.50.18") / "bin" / "k9s"
    kept = {name: value for name, value in clean_environment().items() if not name.startswith(("XDG_", "K9S_"))}
    path = f"{Path(sys.executable).parent}:{tools.debian_program('less').parent}:{kept['PATH']}"
    variables = kept | {"HOME": str(tmp_path), "PATH": path, "USER": "test", "LESS": "-F"}

    def tmux(*arguments):
        return tools.run(tools.debian_program("tmux"), "-u", "-S", "socket", *arguments, env=variables, cwd=tmp_path)

    def wait_for(*texts):
        shown = poll(lambda: all(text in tmux("capture-pane", "-p") for text in texts), 60)
        print(screen := tmux("capture-pane", "-p"))
        assert shown, screen

    flags = "--kubeconfig", stage.plane.kubeconfig, "--readonly", "--splashless", "--command", view
    tmux("new-session", "-d", "-x", "200", "-y", "40", k9s, *flags)
    cleanup.callback(tmux, "kill-server")
    wait_for(row)
    if keys:
        tmux("send-keys", keys[0])
        wait_for(keys[1])
    tmux("send-keys", "W")
    wait_for(*answer, "(END)")
    tmux("send-keys", "q")
    wait_for("K9s Rev")
    assert "Ruroh" not in tmux("capture-pane", "-p")
