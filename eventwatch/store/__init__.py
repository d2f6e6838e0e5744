"""Objects and events in memory, indexed. Live clusters, recordings and dumps all fill these stores."""
