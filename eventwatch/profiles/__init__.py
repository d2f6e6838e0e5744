"""Profiles know operators: YAML files that say when an owner is active, its phases, and what each waits on."""
