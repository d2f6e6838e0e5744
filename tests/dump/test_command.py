"""`explain --from` as it is typed. No test here has a kubeconfig or a cluster."""

import gzip
import json
import os
import pty
import subprocess
import sys

import pytest

from eventwatch.explain import files
from eventwatch.kinds.rules import CLAIM, JOB, POD
from eventwatch.model.events import EVENT
from tests.dump import formats
from tests.dump.formats import as_list, as_yaml, pack, write
from tests.dump.samples import MADE, MESSAGE, SEEN, catalog, snapshot, stored, stuck_job
from tests.support.daemon import COMMAND, clean_environment

STUCK = as_list(stuck_job())


@pytest.fixture
def explain(tmp_path):
    def run(*args, stdin=b"", command=COMMAND, **variables):
        environment = clean_environment({"KUBECONFIG": "/no/such/file", "COLUMNS": "", "FORCE_COLOR": ""} | variables)
        result = subprocess.run(
            [*command, "explain", *args], input=stdin, cwd=tmp_path, env=environment, capture_output=True, timeout=60
        )
        assert b"Traceback" not in result.stderr, result.stderr
        return result.returncode, result.stdout.decode(), result.stderr.decode()

    return run


def test_a_piped_archive_is_answered_at_its_own_time(explain):
    archive = pack([*formats.must_gather(snapshot()), ("torn\x1b[2J.yaml", "a: [")], "tar.gz")
    code, out, err = explain("--from", "-", "-o", "json", stdin=archive)
    (operation,) = json.loads(out)["operations"]
    finding = operation["findings"][0]
    assert (code, operation["state"], finding["eventMessage"], finding["time"][:19]) == (1, "stuck", MESSAGE, SEEN[:19])
    assert "1 damaged file" in err and "1 file with no Kubernetes objects" in err and "\x1b" not in err


def test_one_flag_takes_several_paths_beside_a_name(explain, tmp_path):
    write({f"{obj['kind']}.yaml": as_list([obj]) for obj in stuck_job()}, tmp_path)
    code, out, _ = explain(
        "--from", "Job.yaml", "Pod.yaml", "Event.yaml", "jobs.batch/copy", "--at", "2026-03-01 10:25"
    )
    assert (code, "FailedMount" in out, "25m" in out) == (1, True, True)


def test_it_loads_no_network_library(explain):
    check = "print(sorted({'aiohttp', 'kubernetes_asyncio'} & sys.modules.keys()), file=sys.stderr)"
    program = f"import atexit, sys; from eventwatch.cli.main import main; atexit.register(lambda: {check}); main()"
    code, _, err = explain("--from", "-", stdin=STUCK.encode(), command=[sys.executable, "-c", program])
    assert (code, err) == (1, "[]\n")


def test_what_is_lacking_comes_with_a_command_that_is_never_wrapped(explain, tmp_path):
    write({"job.yaml": as_yaml(stuck_job()[0])}, tmp_path)
    code, out, _ = explain("--from", "job.yaml", "--at", SEEN, COLUMNS="60")
    command, _ = (line.strip() for line in out.splitlines() if "kubectl" in line)
    asked, _, name = command.partition(" > ")
    assert (code, out.split()[0]) == (2, "unknown")
    assert asked == "kubectl get events,pods,persistentvolumeclaims,serviceaccounts -n shop -o yaml"
    write({name: as_list(stuck_job()[1:])}, tmp_path)
    assert explain("--from", "job.yaml", "--from", name)[0] == 1


def test_finished_work_is_an_answer_though_other_kinds_are_lacking(explain):
    done = stuck_job()[0] | {"status": {"conditions": [{"type": "Complete", "status": "True"}], "succeeded": 1}}
    code, out, err = explain("--from", "-", stdin=as_list([done]).encode())
    assert (code, "1 idle or finished" in out, "replicationsources" in err) == (0, True, True)


def test_a_torn_file_leaves_no_all_clear(explain, tmp_path):
    done = stuck_job()[0] | {"status": {"conditions": [{"type": "Complete", "status": "True"}], "succeeded": 1}}
    write({"jobs.yaml": as_list([done]), "backups.yaml": "items: ["}, tmp_path)
    code, _, err = explain("--from", ".")
    assert (code, "a damaged file may have held other operations" in err) == (2, True)


def test_a_time_before_the_files_own_is_pointed_out(explain):
    assert "after --at" in explain("--from", "-", "--at", MADE, stdin=STUCK.encode())[2]
    assert explain("--from", "-", "--at", SEEN, stdin=STUCK.encode())[2] == ""


def recording(kinds):
    start = {"type": "START", "recording": 1, "kinds": [{"apiVersion": v, "kind": k} for v, k in kinds]}
    job, pod, event = stuck_job()
    lines = [start, {"type": "ADDED", "object": job}, {"type": "ADDED", "object": pod}]
    lines += [{"type": "ADDED", "object": event, "time": SEEN}, {"type": "END", "time": SEEN}]
    return gzip.compress("".join(json.dumps({"time": MADE} | line) + "\n" for line in lines).encode())


def test_a_recording_is_played_to_its_end_or_to_the_given_time(explain, tmp_path):
    write({"run.gz": recording([JOB, POD, EVENT, CLAIM])}, tmp_path)
    code, out, _ = explain("--from", "-", stdin=recording([JOB, POD, EVENT, CLAIM]))
    assert (code, "FailedMount" in out) == (1, True)
    code, out, _ = explain("--from", "run.gz", "--at", "2026-03-01T10:00:30Z")
    assert (code, out.split()[0]) == (0, "running")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("--from all.yaml job/cpy", "there is no Job named cpy in the files; did you mean copy?"),
        ("--from all.yaml jbos", "there is no kind 'jbos' in the files; did you mean job?"),
        ("--from all.yaml migplans", "name one MigPlan, as migplan/NAME, or list the runs, whose kind is migmigration"),
        ("--from all.yaml dvm/x -n shop", "kubectl get directvolumemigrations.migration.openshift.io -n shop -o yaml"),
        ("--from all.yaml jobs -n depot", "The files lack the jobs of namespace depot"),
        ("--from claims.yaml", "kubectl get replicationdestinations.volsync.backube,replicationsources"),
        ("--from all.yaml absent.yaml", "cannot read absent.yaml"),
        ("--from all.yaml run.gz", "run.gz is a recording, which cannot be joined"),
        ("--from run.gz --at 2026-01-01T00:00:00Z", "is before run.gz begins"),
        ("--from run.gz backups", "The recording lacks the backups"),
        ("--from all.yaml --at noon", "--at: 'noon' is not a time"),
        (f"--at {SEEN}", "--at needs --from"),
    ],
)
def test_it_says_why_it_could_not_look(args, words, explain, tmp_path):
    write({"all.yaml": STUCK, "claims.yaml": as_list([stored(CLAIM, "a")]), "run.gz": recording([JOB])}, tmp_path)
    code, out, err = explain(*args.split())
    assert (code, out) == (2, "")
    assert words in err


def test_progress_shows_at_a_terminal_only(tmp_path, monkeypatch, capsys):
    paths = [str(write({"all.yaml": STUCK}, tmp_path))]
    monkeypatch.setattr(files, "_QUIET_SECONDS", 0)
    files.read(paths, None, catalog())
    assert capsys.readouterr().err == ""
    screen, terminal = pty.openpty()
    with (
        os.fdopen(screen, "rb", buffering=0) as shown,
        os.fdopen(terminal, "w") as stderr,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stderr", stderr)
        files.read(paths, None, catalog())
        assert shown.read(17) == b"\rReading: 1 files"
