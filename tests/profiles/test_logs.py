import random

import pytest

from eventwatch.profiles.logs import TextReader, ZapReader, quote_status_log

# A line that starts with ">" is to be quoted, and no other.
LOGS = {
    "restic's first run": """
Fatal: repository does not exist: unable to open config file
Is there a repository at the following location?
=== Initialize Dir ===
created restic repository 2854b07aaa at s3:store/bucket
=== Starting backup ===
[0:10] 3 files 768.000 KiB, total 3 files 768.000 KiB, 0 errors
>Fatal: unable to save snapshot: no space left on device
""",
    "a fallback that fails too": """
INFO: Repository not connected, attempting to connect or create...
>error connecting to repository: open /repository/.shards: permission denied
>Connection failed, creating new repository...
=== Creating repository ===
>unable to get repository storage: found existing data in storage location
>ERROR: Failed to create repository
INFO: === Done ===
""",
    "a count of the errors that were passed over": """
restoring snapshot 868c6200 to /data
>ignoring error for /data/orders.db: write /data/orders.db: no space left on device
Summary: Restored 3 / 5 files/dirs (768.000 KiB / 2.000 GiB) in 0:04
>Fatal: There were 2 errors
""",
    "klog with a stack": """
I1227 11:09:10.400000       1 importer.go:108] Starting importer
W1227 11:09:10.410000       1 util.go:12] cannot use direct I/O
>E1227 11:09:10.477582       1 data-processor.go:256] A larger PVC is required
example.com/importer.(*Processor).failOnError
\texample.com/importer/errors.go:220
runtime.goexit
\truntime/asm_amd64.s:1771
""",
    "a shell's trace": """
+ set -o pipefail
+ trap 'echo ERROR: failed' ERR
+ curl --fail https://files.example.com/x
>curl: (6) Could not resolve host: files.example.com
++ echo 'ERROR: backup failed'
>ERROR: backup failed
+ exit 1
""",
    "a chained traceback": """
Traceback (most recent call last):
  File "/app/db.py", line 3, in connect
    raise error
>socket.gaierror: [Errno -2] Name or service not known
During handling of the above exception, another exception occurred:
Traceback (most recent call last):
  File "/app/main.py", line 9, in <module>
    raise BackupError("no database")
    ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
>BackupError: no database
""",
    "a panic": """
error: dial tcp: connection refused, retrying
connected to the database
>panic: assignment to entry in nil map
goroutine 1 [running]:
panic({0x4a0, 0xc00})
\t/usr/local/go/src/runtime/panic.go:785 +0x132
main.main()
\t/app/main.go:12 +0x1d
""",
    "Java": """
>Exception in thread "main" java.lang.IllegalStateException: no schema
\tat com.example.ErrorHandler.fail(ErrorHandler.java:12)
>Caused by: java.net.ConnectException: Connection refused
\t... 3 more
""",
    "an error that is passed over and fails the run": """
>tar: ./db/lock: Cannot open: Permission denied
copied 1200 files
>tar: Exiting with failure status due to previous errors
""",
    "tidying up is no success": """
>pg_dump: error: query failed: relation "tiers" is locked
>DETAIL: held by process 7
temporary files removed successfully
wrote 0 rows
""",
    "only a warning says why": """
>level=warning msg="retrying: access denied to bucket b"
>level=error msg="giving up after 5 attempts"
""",
    "a timeout is a verdict": '\n>level=warn error="expired"\n>Error: context deadline exceeded\n',
    "an error with a number": "\n>curl: (60) SSL problem\nMore details\n>curl failed to verify it\n",
    "a count after the error": "starting\n>ERROR: No space left on device\nProcessed 12 of 400 files\n",
    "a core dump after the error": "\n>FATAL: cannot open /db\n/run.sh: line 4:  7 Aborted (core dumped) tool\n",
    "a wrapper's exit code": """
>time="2026-03-02T10:00:04Z" level=info msg="stderr=[ERROR: [050]: unable to acquire lock]"
>time="2026-03-02T10:00:04Z" level=fatal msg="command terminated with exit code 50"
""",
    "a script's retries say nothing of why": """
>rsync: [sender] opendir "/data/db" failed: Permission denied (13)
Number of created files: 3
>rsync error: some files were not transferred (code 23) at main.c(1338)
>Sync failed. Retrying in 32 seconds. Retry 5/5.
>Synchronization failed. rsync returned: 23
""",
    "stunnel's levels": """
2026.01.01 00:00:01 LOG7[4]: TLS alert (read): fatal: illegal parameter
>2026.01.01 00:00:01 LOG3[4]: No more addresses to connect
>rsync: [sender] write error: Broken pipe (32)
""",
    "ssh loses its peer": """
>Timeout, server 10.0.0.5 not responding.
>rsync: connection unexpectedly closed (0 bytes received so far) [sender]
""",
    "unknown words before a verdict": """
sending the archive
>curl: (52) Empty reply from server
>ERROR: upload failed
""",
    "a count of errors that goes on to say why": """
ERROR : bucket b: not deleting files as there were IO errors
>ERROR : Attempt 3/3 failed with 40 errors and: NoSuchBucket
""",
    "a count of errors before the script's own error": """
>! Error when processing "db": open /data/db: permission denied
Created snapshot with root k12
>Found 1 fatal error(s) while snapshotting.
>ERROR: Failed to create snapshot
""",
    "errors that a restore passed over": 'connecting\n>pg_restore: error: role "app" does not exist\n'
    + "pg_restore: creating INDEX\n" * 300
    + ">pg_restore: warning: errors ignored on restore: 1\n",
    "a remark long before": "I1227 11:07:42.7 1 log.go:3] error: no cache\n" + "4%\n" * 40 + ">4%\n",
    "a usage text after the error": "\n>Error: unknown flag: --fast\nUsage\n" + "-v  say more\n" * 60,
    "an error long before": "error: cannot set the locale\n" + "table orders\n" * 40 + ">error: disk quota reached\n",
}


def quoted(log):
    return "\n".join(line[1:] for line in log.splitlines() if line.startswith(">"))


def unmarked(log):
    return log.replace("\n>", "\n")


@pytest.mark.parametrize("log", LOGS.values(), ids=LOGS)
def test_a_quote_opens_with_the_first_error_that_the_tool_did_not_get_past(log):
    assert TextReader()(unmarked(log)) == [{"message": quoted(log)}]
    assert TextReader()(unmarked(log).replace("\n", "\r\n")) == [{"message": quoted(log)}]
    assert quote_status_log(unmarked(log)) == quoted(log)


@pytest.mark.parametrize("after", ["snapshot 868c6200 saved\n", "connected\n" * 9, "copying a file\n" * 1000])
def test_after_a_failed_exit_the_error_is_quoted_whatever_follows_and_so_is_the_end(after):
    [entry] = TextReader()(f"error: past\nconnected\nerror: the bucket is full\n{after}out of luck\n")
    assert entry["message"].splitlines() == ["error: the bucket is full", after.splitlines()[0], "out of luck"]


def test_a_run_that_was_killed_is_not_blamed_on_an_error_that_it_recovered_from():
    rest = "created restic repository 2854b07aaa\n=== Starting backup ==="
    log = f"Fatal: repository does not exist\n{rest}"
    assert TextReader(or_last_lines=False)(log) == []
    assert quote_status_log(log) == rest


def test_whatever_came_before_a_success_does_not_change_the_quote():
    draw, lines = random.Random(1), unmarked("".join(LOGS.values())).splitlines()
    for _ in range(100):
        past = "\n".join(draw.sample(lines, 20))
        log = f"{past}\nlistening\nsnapshot 868c6200 saved\nerror: the bucket is full\n"
        assert TextReader()(log) == [{"message": "error: the bucket is full"}]


def test_of_many_errors_the_first_and_the_last_are_quoted():
    log = "\n".join(f"error: cannot read {name}" for name in "ghijklmnop")
    assert [line[-1] for line in TextReader()(log)[0]["message"].splitlines()] == list("ghijop")


def test_a_torn_first_line_never_opens_a_quote_and_its_cause_is_not_lost():
    rest = (
        "\n" + "Using a setting of the repository at some length, as this tool does\n" * 15 + "ERROR: Failed to connect"
    )
    assert quote_status_log("ing up the repository" + rest) == "ERROR: Failed to connect"
    assert quote_status_log("ror connecting: permission denied" + rest) == (
        "ERROR: Failed to connect\n[...cut...] connecting: permission denied"
    )
    assert quote_status_log("Fatal: permission denied" + rest).startswith("Fatal: permission denied\n")
    assert quote_status_log("") == ""


def test_an_excerpt_that_begins_within_one_of_several_tries_is_quoted_as_a_whole_try():
    one_try = "ssh: connect to host db port 22: Connection refused\nrsync: [sender] write error: Broken pipe (32)\n"
    log = one_try * 20
    assert {quote_status_log(log[-size:]) for size in range(1024, 1024 + len(one_try))} == {one_try.strip()}


def test_a_cause_that_a_fallback_meets_again_still_opens_an_excerpt():
    cause = "cannot reach the storage: no such host\n"
    log = "Using a setting of the repository\n" * 40 + cause + "Connection failed, creating a repository\n" + cause
    assert quote_status_log(log).startswith(cause)


def test_a_value_is_masked_by_the_name_on_the_line_before():
    assert TextReader()("- name: DB_PASSWORD\n  value: hunter2") == [{"message": "- name: DB_PASSWORD\nvalue: ***"}]


def test_an_operators_log_gives_its_latest_errors_and_nothing_else():
    reader = TextReader(fall_back=False)
    assert reader("error: no quota\ncreated pod a\n") == [{"message": "error: no quota"}]
    assert reader("created pod a\n") == TextReader("boom", fall_back=False)("error: no quota") == []


def test_only_the_error_lines_are_kept_each_substance_once():
    log = "copying\nerror: write 1 failed\nerror: write 2 failed\n\x1b[31mFatal: disk full\x1b[0m\nerrors: 0\nbye\n"
    assert TextReader()(log) == [{"message": "error: write 2 failed\nFatal: disk full"}]


def test_without_error_lines_the_last_ones_are_kept():
    assert TextReader()("\n".join("abcdefghij")) == [{"message": "e\nf\ng\nh\ni\nj"}]
    assert TextReader()("") == []


def test_a_profiles_pattern_wins_and_brings_the_lines_after_it():
    log = "trace: launch = -1 (error)\ntool: error: no appliance\nbecause: not permitted\ntrace: close\n"
    assert TextReader("tool: error:", 1)(log) == [{"message": "tool: error: no appliance\nbecause: not permitted"}]


def test_a_private_key_is_gone_before_lines_are_picked():
    log = "-----BEGIN RSA PRIVATE KEY-----\n" + "hunter2\n" * 20 + "-----END RSA PRIVATE KEY-----\n"
    assert "hunter2" not in str(TextReader()(log))


def test_zap_gives_only_the_named_text_fields_and_skips_what_it_cannot_parse():
    reader = ZapReader((("name", "tidy"),), (("error", ("error",)), ("pod", ("Pod", "Pod.name"))), 0)
    log = (
        '2026-01-01T00:00:00Z\tERROR\tNo\t{"name": "tidy", "error": "no", "Pod": {"name": "a", "env": "hunter2"}}\n'
        '2026-01-01T00:00:01Z\tERROR\tCut short\t{"name": "tidy", "Pod": {"env": "hunter2\n'
    )
    assert reader(log) == [{"message": "No", "error": "no", "pod": "a", "time": "2026-01-01T00:00:00Z", "later": 1}]


def test_a_line_of_json_is_quoted_in_words_without_its_stack_trace():
    line = '{"level":"error","msg":"cannot copy","error":"denied","path":"/a","password":"hunter22","stacktrace":"f"}'
    assert TextReader()(line) == [{"message": 'cannot copy: denied {"path": "/a", "password": "***"}'}]
