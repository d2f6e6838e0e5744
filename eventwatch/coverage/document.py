"""`coverage -o json`."""

from eventwatch.coverage.model import Report, Row
from eventwatch.model.objects import Json, Ref
from eventwatch.model.times import format_time


def document(report: Report) -> Json:
    return {
        "schemaVersion": 1,
        "counts": {state.value: count for state, count in report.counts.items()},
        "claims": [_claim(row) for row in report.rows],
        "unseen": report.unseen,
    }


def _claim(row: Row) -> Json:
    return {
        "namespace": row.claim.namespace,
        "name": row.claim.name,
        "state": row.state.value,
        "protectedBy": [_named(ref) for ref in row.protected_by],
        "lastSuccessTime": row.last_success and format_time(row.last_success),
        "why": row.why,
        "runs": [
            {"name": each.run.obj.metadata.name, "time": format_time(each.run.time), "result": each.result.value}
            for each in row.runs
        ],
    }


def _named(ref: Ref) -> Json:
    return {"kind": ref.kind.name, "namespace": ref.namespace, "name": ref.name}
