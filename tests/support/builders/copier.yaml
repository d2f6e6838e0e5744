version: 1
name: copier
owners:
  - apiVersion: example.com/v1
    kind: Copy
    fields:
      step: owner.status.phase
    active: "!(step in ['Done', 'Canceled'])"
    failed: step == 'Failed'
    partial: step == 'Partly'
    canceled: step == 'Canceled'
    recurring: true
    start: owner.status.start or ''
    end: owner.status.end or ''
    lastDuration: owner.status.lastDuration or ''
    phase: ${step}
    phaseSince: owner.status.since or ''
    progress: {done: "item.status.done or ''", total: "item.status.total or ''"}
    lastSuccess: owner.status.lastSuccess or ''
    requested: (owner.spec.trigger or '') != (owner.status.trigger or '')
    runOf: {kind: Recipe, name: "${owner.spec.recipe or ''}"}
    operator: [operator]
    objects:
      worker: {kind: Pod, ownedBy: owner, slot: work}
      part: {kind: Copy, ownedBy: owner}
      volume:
        kind: PersistentVolumeClaim
        forEach: owner.spec.volumes or []
        name: ${each}
        required: true
      running: {kind: Copy, fieldSelector: {status.phase: [Copying]}}
      operator: {kind: Pod, what: copier, namespace: "*", labels: {app: copier}}
    phases:
      - {own: [Queued], queuedBehind: [running]}
      - {own: [Preparing, Failed, Partly], waitsOn: [worker, volume, part]}
      - {own: [Copying], waitsOn: [worker, part], long: true}
      - {own: [Listening], waitsOn: [worker], long: true, endless: A sender connects when it likes}
      - {own: [Compacting], waitsOn: [worker], long: true, frozenAfter: 5h}
    findings:
      - {reason: FileSkipped, when: "(owner.status.skipped or '') != ''", message: "${owner.status.skipped}", bypassed: true}
  - apiVersion: example.com/v1
    kind: Timer
    active: false
    recurring: true
    paused: owner.spec.paused
    schedule: {cron: "${owner.spec.cron}", last: "owner.status.last or ''", lastRun: "owner.status.lastRun or ''"}
    runs: run
    operator: [operator]
    objects:
      run: {kind: Copy, ownedBy: owner}
      operator: {kind: Pod, what: copier, namespace: "*", labels: {app: copier}}
