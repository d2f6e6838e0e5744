"""Talks to API servers: lists and watches what operations ask for, and answers the View from its caches."""
