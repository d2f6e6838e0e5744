.PHONY: bench

# For example: make bench BENCH="--runs 1 storm"
bench: $(READY)
	@$(BIN)/pip install --quiet --constraint requirements/dev.txt kopf
	$(BIN)/python -m benchmarks $(BENCH)
