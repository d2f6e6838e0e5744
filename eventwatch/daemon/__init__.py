"""`eventwatch run`: diagnoses every owner whenever something that it read has changed, and says what is new."""
