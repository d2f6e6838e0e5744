"""Requests to one API server: the HTTP client, discovery, timeouts, and how a failure is described."""
