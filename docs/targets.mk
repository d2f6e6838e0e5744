.PHONY: picture

picture: $(READY)
	$(BIN)/python -m tests.explain.picture docs/explain.svg
