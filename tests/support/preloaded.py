"""Imported only by the process that `forked` forks from: it compiles the built-in profiles once for all commands."""

import functools

from eventwatch.profiles import catalog

catalog.load = functools.cache(catalog.load)
catalog.Catalog()
