SEED ?= 1
OWNERS ?= 1000

.PHONY: fault-test soak

# The faults that take minutes with the default waits.
fault-test: $(READY)
	$(BIN)/pytest -q -m heavy tests/cluster tests/daemon

soak: $(READY)
	$(BIN)/python -m tests.cluster.soak --seed $(SEED) --owners $(OWNERS)
