import pytest

from eventwatch.coverage.ask import ask_files
from eventwatch.explain.files import Files
from eventwatch.model.view import Unknown
from tests.support.world import World


def _flat(objects):
    return [each for item in objects for each in (_flat(item) if isinstance(item, list) else [item])]


@pytest.fixture
def report():
    def report(*objects, namespaces=None, served=(), unreadable=(), events=(), **options):
        world = World(**options)
        world.unknown = dict.fromkeys(unreadable, Unknown.UNREADABLE)
        world.act({"objects": _flat(objects), "events": list(events)})
        return ask_files(namespaces, Files(world.source, True, frozenset(served)), world.settings)

    return report


@pytest.fixture
def rows(report):
    return lambda *objects, **options: {str(row.claim): row for row in report(*objects, **options).rows}


@pytest.fixture
def row(rows):
    """That of shop/data."""
    return lambda *objects, **options: rows(*objects, **options)["shop/data"]
