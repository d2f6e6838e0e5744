"""`eventwatch explain`: one look at the cluster, drawn for a person or written for a script."""
