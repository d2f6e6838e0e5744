SEED ?= 1
OWNERS ?= 400
# More than there are cores, because most tests wait. Each worker has a control plane of its own, of about 300 MB.
WORKERS ?= 6

.PHONY: bytecode fault-test demo-test soak scene-test score recording-test

# Hundreds of processes are started, and none should compile the project again, even under PYTHONDONTWRITEBYTECODE.
bytecode: $(READY)
	@$(BIN)/python -m compileall -q eventwatch tests

# The faults that restart a control plane, and those that take minutes with the default waits.
fault-test: bytecode
	$(BIN)/pytest -q -n 2 -m heavy tests/cluster tests/daemon

# The demo on a named cluster, and its other endings.
demo-test: bytecode
	$(BIN)/pytest -q -m heavy tests/demo

soak: $(READY)
	$(BIN)/python -m tests.cluster.soak --seed $(SEED) --owners $(OWNERS)

# Every scene through the daemon and through explain.
scene-test: bytecode
	$(BIN)/pytest -q -n 3 -m heavy tests/test_scenes.py tests/explain tests/dump

# How many of the real runs in tests/recordings are judged rightly.
score: $(READY)
	@$(BIN)/python -m tests.recordings.score

# The recordings that `make test` replays only as they are: with other timings, and cut to what `record` keeps.
recording-test: bytecode
	$(BIN)/pytest -q -n 2 -m heavy tests/recordings tests/recording/test_kept.py tests/diagnosis/properties/test_wake_ups.py tests/profiles/test_released.py
