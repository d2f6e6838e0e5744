SEED ?= 1
OWNERS ?= 1000

.PHONY: fault-test soak scene-test

# The faults that take minutes with the default waits.
fault-test: $(READY)
	$(BIN)/pytest -q -m heavy tests/cluster tests/daemon

soak: $(READY)
	$(BIN)/python -m tests.cluster.soak --seed $(SEED) --owners $(OWNERS)

# Every scene through the daemon and through explain, and the demo's long endings.
scene-test: $(READY)
	$(BIN)/pytest -q -m heavy tests/test_scenes.py tests/explain tests/demo
