.PHONY: node-test

# Needs root. CASE=text picks tests by name; REWRITE=1 also replaces the recordings in tests/recordings/node.
node-test: $(READY)
	@$(BIN)/python -m tests.node.sandbox
	REWRITE_RECORDINGS=$(REWRITE) $(BIN)/pytest -q -m heavy tests/node -k '$(CASE)'
