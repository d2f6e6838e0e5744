"""What Kubernetes itself means: a module per kind says when it is healthy, what it needs and what it reveals."""
