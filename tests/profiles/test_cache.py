import pytest
import yaml

from eventwatch.profiles import cache
from eventwatch.profiles.catalog import BUILTIN


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "eventwatch" / "profiles"


def test_each_built_in_profile_comes_back_the_same_without_parsing(monkeypatch):
    sources = {path.stem: path.read_bytes() for path in BUILTIN.glob("*.yaml")}
    first = [cache.parsed(*each) for each in sources.items()]
    monkeypatch.delattr(yaml, "load")
    assert [cache.parsed(*each) for each in sources.items()] == first


def test_a_stale_or_damaged_file_is_replaced(folder):
    assert [cache.parsed("job", source) for source in (b"a: 1", b"a: 2")] == [{"a": 1}, {"a": 2}]
    (file,) = folder.iterdir()
    whole = file.read_bytes()
    for damaged in (b"", whole[:-1], b"\xff" * 9):
        file.write_bytes(damaged)
        assert (cache.parsed("job", b"a: 2"), file.read_bytes()) == ({"a": 2}, whole)


def test_it_works_without_a_folder_to_write_to(folder):
    folder.parent.touch()
    assert cache.parsed("job", b"a: 1") == {"a": 1}
