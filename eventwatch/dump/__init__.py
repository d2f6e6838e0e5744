"""Reads what people send in place of access to a cluster: kubectl's output, and the folders and archives of dumps."""
