"""Signing in to a cluster: kubeconfigs, exec plugins, and the tokens that an operator keeps for other clusters."""
