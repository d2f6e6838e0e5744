"""What eventwatch costs beside its peers, on a real control plane. docs/performance.md has the method."""
