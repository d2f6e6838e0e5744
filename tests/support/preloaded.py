"""Imported only by the process that `forked` forks from: it compiles the built-in profiles once for all commands."""

import functools

from eventwatch.profiles import catalog

catalog.load_builtin = functools.cache(catalog.load_builtin)
LANGUAGES = [owner.language for owner in catalog.Catalog().owners]
