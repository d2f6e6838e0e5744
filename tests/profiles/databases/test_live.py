"""Both profiles on a real API server, where their kinds have the same names as Velero's."""

from tests.support.builders import cnpg, k8up
from tests.support.builders import kubernetes as k
from tests.support.daemon import eventwatch

UNREAD = 'ERROR\tk8up.restic.restic.backup.progress\t/data/data/a.db during archival \t{"error": "error occurred"}'


def test_explain_finds_a_blocked_queue_and_a_false_success(stage, plane):
    queue = cnpg.backup("walArchivingFailing", "first", of=""), cnpg.backup("pending", "second", of="")
    job, pod = k8up.work("Backup", k.exited(0), age=0)
    job["status"]["succeeded"] = 1
    objects = [cnpg.cluster(), *queue, k8up.run("Backup", k8up.ended(age=0)), job, pod]
    stage.act(objects=objects, logs={"shop/backup-0": k8up.log(UNREAD).replace("$ago(0)", "$ago(-60)")})

    def explain(name):
        result = eventwatch("explain", name, "-n", "shop", "--patience=0s", env={"KUBECONFIG": str(plane.kubeconfig)})
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stdout

    assert "queued behind Backup shop/first" in explain("backup/second")
    assert "could not read /data/data/a.db" in explain("backup/backup")
