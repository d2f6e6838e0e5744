"""The objects, events and logs of one live cluster, fetched while some owner asks for them."""
