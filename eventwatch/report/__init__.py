"""Says what the ledger has found to be new: as lines, as Events and as conditions."""
