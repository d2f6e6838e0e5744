"""The examples in docs/guides, so that the tests run what a reader would paste."""

import os
import re
from pathlib import Path

from eventwatch.demo.controlplane import ControlPlane
from tests.deploy import tools


def examples(page: str, language: str) -> dict[str, str]:
    """A page's code blocks in that language, by the paragraph before each."""
    text = (tools.ROOT / "docs/guides" / page).read_text()
    return dict(re.findall(rf"((?:^.+\n)+)\n```{language}\n((?:.*\n)*?)```", text, re.MULTILINE))


def example(page: str, language: str, words: str) -> str:
    """The one block that has these words, in itself or in the paragraph before it."""
    (found,) = [code for lead, code in examples(page, language).items() if words in lead + code]
    return found


def follow(script: str, plane: ControlPlane, folder: Path, **variables: str) -> str:
    """Runs commands as in a clone, leaving out those that follow a log or need Docker."""
    if not (folder / "deploy").exists():
        (folder / "deploy").symlink_to(tools.DEPLOY)
    commands = [line for line in script.splitlines() if " logs -f " not in line and not line.startswith("docker ")]
    path = os.pathsep.join([str(plane.kubectl.parent), str(tools.helm().parent), os.environ["PATH"]])
    environment = {"PATH": path, "HOME": str(folder), "KUBECONFIG": str(plane.kubeconfig)} | variables
    return tools.run("bash", "-euo", "pipefail", "-c", "\n".join(commands), cwd=folder, env=environment)
