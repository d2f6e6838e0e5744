"""The words that every other folder speaks: objects, events, evidence, findings and the View."""
