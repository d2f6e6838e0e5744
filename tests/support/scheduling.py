"""A pytest plugin that decides in which order tests run, and which of them share a worker."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # The second cluster and a module's own server are started once. Quick tests are handed out a file at a time.
        if "east" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("east"))
        elif _shares_with_its_module(item) or not _starts_servers(item):
            item.add_marker(pytest.mark.xdist_group(item.path.stem + "-" + item.path.parent.name))
    # The demo takes longest, and the quick tests fill the gaps at the end.
    slow = {item.path for item in items if _starts_servers(item)}
    items.sort(key=lambda item: (item.path.name != "test_demo.py", item.path not in slow))


def _shares_with_its_module(item):
    return any(found[-1].scope == "module" for found in item._fixtureinfo.name2fixturedefs.values())


def _starts_servers(item):
    return bool({"plane", "east", "cleanup"} & set(item.fixturenames)) or _shares_with_its_module(item)
