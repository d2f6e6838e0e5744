"""`eventwatch webhook`: the configuration checks, run on an owner as it is applied."""
