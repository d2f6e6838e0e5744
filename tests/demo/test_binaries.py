"""Installing the control plane: once, safely, and with a way out where it cannot be done."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from eventwatch.demo import binaries
from eventwatch.model.errors import UserError


@pytest.fixture(autouse=True)
def empty_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


class Download:
    """Stands in for the 160 MB. The first `interruptions` calls stop with every file begun and none finished."""

    def __init__(self, interruptions: int = 0) -> None:
        self.calls = 0
        self._interruptions = interruptions

    async def __call__(self, prefix: Path) -> None:
        self.calls += 1
        (prefix / "bin").mkdir(parents=True)
        for text in ("half", "whole"):
            for name in binaries.PROGRAMS:
                (prefix / "bin" / name).write_text(text)
            await asyncio.sleep(0.1)
            if self.calls <= self._interruptions:
                raise KeyboardInterrupt


def test_an_interrupted_install_is_done_again(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(binaries, "_download", Download(interruptions=1))
    with pytest.raises(KeyboardInterrupt):
        binaries.install()
    assert (binaries.install() / "etcd").read_text() == "whole"


def test_concurrent_installs_download_once_and_all_get_the_whole(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(binaries, "_download", download := Download())
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: (binaries.install() / "etcd").read_text(), range(4)))
    assert (seen, download.calls) == (["whole"] * 4, 1)


def test_a_program_that_was_removed_is_installed_again(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(binaries, "_download", Download())
    (binaries.install() / "kubectl").unlink()
    assert (binaries.install() / "kubectl").exists()


def test_a_platform_without_the_servers_is_told_the_alternative(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "channel/noarch").mkdir(parents=True)
    (tmp_path / "channel/noarch/repodata.json").write_text('{"packages": {}, "packages.conda": {}}')
    monkeypatch.setattr(binaries, "CHANNEL", (tmp_path / "channel").as_uri())
    with pytest.raises(UserError, match=r"has no Kubernetes .* servers for .*--context NAME"):
        binaries.install()


def test_a_channel_that_cannot_be_read_is_a_plain_message(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(binaries, "CHANNEL", (tmp_path / "absent").as_uri())
    with pytest.raises(UserError, match=r"cannot download .*--context NAME"):
        binaries.install()


def test_a_cache_that_cannot_be_written_is_a_plain_message(tmp_path: Path) -> None:
    (tmp_path / "cache").write_text("a file where a folder should be")
    with pytest.raises(UserError, match="Set XDG_CACHE_HOME"):
        binaries.install()


@pytest.mark.parametrize("module", ["rattler", "cryptography"])
def test_a_missing_extra_is_named(module: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UserError, match=r"`demo` extra.*--context NAME"):
        binaries.install()
