"""Says of each claim whether it is backed up. It knows claims, protectors and runs; only profiles know operators."""
