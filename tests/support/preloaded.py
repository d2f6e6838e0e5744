"""Imported only by the process that `forked` forks from: it loads the programs and the built-in profiles once."""

import functools
import gc
import importlib

from eventwatch.profiles import catalog
from eventwatch.recording.kept import ObjectFilter

for name in ("cli.main", "cli.explain", "cli.run", "daemon.run", "replay.record", "replay.replay"):
    importlib.import_module(f"eventwatch.{name}")
catalog.load_builtin = functools.cache(catalog.load_builtin)
LANGUAGES = [owner.language for owner in catalog.Catalog().owners]
ObjectFilter(catalog.Catalog())  # It parses the source that it needs once for each process.
# Otherwise each process's first collection would copy all of it.
gc.freeze()
