version: 1
name: mtc
description: Migration Toolkit for Containers, 1.4 and later
common:
  fields:
    step: owner.status.phase
    errors: owner.status.errors or []
    uid: owner.metadata.uid
  let:
    stepNow: mtcStep(owner)
    failure: conditionsOf(owner, [], [], ['Failed'])
    blocking: conditionsOf(owner, ['Critical', 'Error'], ['Failed', 'Postponed'])
    stepSince: >-
      (failure + conditionsOf(owner).filter(c, c.type == 'Running' && c.reason == step) + blocking)
        [?0].lastTransitionTime.orValue('')
    # Once the controller has seen a wrong reference, its condition speaks.
    unjudged: step != 'Completed' && blocking.size() == 0
    migrating: mtcNamespaces(spec)
  clusters:
    source:
      of: sourceCluster
      name: ${item.metadata.name}
      local: item.spec.isHostCluster or false
      discover:
        url: ${item.spec.url or ''}
        caBundle: ${item.spec.caBundle or ''}
        insecure: item.spec.insecure or false
        secretNamespace: ${item.spec.serviceAccountSecretRef.namespace or ''}
        secretName: ${item.spec.serviceAccountSecretRef.name or ''}
        tokenKey: saToken
    destination: {like: source, of: destinationCluster}
  objects:
    sourceCluster:
      kind: MigCluster
      namespace: ${spec.srcMigClusterRef.namespace or owner.metadata.namespace}
      name: ${spec.srcMigClusterRef.name or ''}
    destinationCluster:
      kind: MigCluster
      namespace: ${spec.destMigClusterRef.namespace or owner.metadata.namespace}
      name: ${spec.destMigClusterRef.name or ''}
    namedSource: {like: sourceCluster, when: unjudged, missing: "Create it, or correct srcMigClusterRef."}
    namedDestination: {like: destinationCluster, when: unjudged, missing: "Create it, or correct destMigClusterRef."}
    # OADP's controller runs beside it with the same control-plane label, so the name tells them apart.
    controller: {kind: Pod, what: MTC controller, where: "item.metadata.name.startsWith('migration-controller-')"}
    controllerDeployment: {kind: Deployment, what: MTC controller, name: migration-controller}

owners:
  - apiVersion: migration.openshift.io/v1alpha1
    kind: MigMigration
    logger: migration
    ignoreAnnotations: [openshift.io/touch]  # rewritten at every reconcile
    tags: {migMigration: "${owner.metadata.name}"}
    fields:
      spec: plan[0].spec or {}
      planHome: owner.spec.migPlanRef.namespace or owner.metadata.namespace
      planName: owner.spec.migPlanRef.name
      hookTarget: migHook[0].spec.targetCluster
    let:
      blockers: "blocking.size() > 0 ? mtcBlockers(owner, sourceCluster, destinationCluster, plan, storage) : []"
      failedWork: mtcFailedWork(owner)
      canceled: holds(owner, 'Canceled') || ((owner.spec.canceled or false) && !holds(owner, 'Succeeded'))
      volumesFailed: "'DirectVolumeMigration ' + names(volumeMigration)[0] + ' has failed.'"
      volumesReportCluster: >-
        stepNow.startsWith('WaitForDirectVolumeMigration')
          && (holds(volumeMigration, 'SourceClusterNotReady') || holds(volumeMigration, 'DestinationClusterNotReady'))
      images: >-
        stepNow == 'WaitForDirectImageMigrationToComplete' || holds(owner, 'DirectImageMigrationFailed') ? imageMigration : []
      failedImages: images.filter(m, m.?status.errors.orValue([]).size() > 0)
      hookPhase: capture(stepNow, '^([A-Za-z]+)Hooks(Failed)?$')
      hook: (spec.hooks or []).filter(h, h.phase == hookPhase).last().orValue({})
      backingUp: stepNow.matches('^(Initial|Stage)Backup(Created|Failed)$')
      restoring: stepNow.matches('^(Stage|Final)Restore(Created|Failed)$')
      veleroWork: "backingUp || restoring ? mtcVeleroProgress(owner) : {}"
      registriesNeeded: plan.size() > 0 && (stepNow == 'WaitForRegistriesReady' || holds(owner, 'RegistriesUnhealthy'))
      # One migration has up to two Backups and two Restores. These labels mark the ones that this step is not about.
      otherSteps: >-
        stepNow.contains('Stage') ? ['migration-initial-backup', 'migration-final-restore']
          : ['migration-stage-backup', 'migration-stage-restore']
      quiescing: mtcQuiescing(spec, stepNow)
      mustStop: "stepNow == 'EnsureDestQuiesced' ? destinationApplication : stepNow.endsWith('Quiesced') ? sourceApplication : []"
      terminating: mustStop.filter(p, has(p.metadata.deletionTimestamp))
      broughtBack: mtcBroughtBack(mustStop, (owner.status.startTimestamp or ''))
      # In the other steps the controller only waits, and its log would be the wrong place to look.
      ownStep: "!stepNow.matches('^Completed$|^WaitForDirectVolume|Quiesced$|Hooks(Failed)?$')"
      awaitsVelero: stepNow in ['WaitForVeleroReady', 'EnsureCloudSecretPropagated']
      needsDestinationVelero: restoring || stepNow.endsWith('BackupReplicated')
      unconverted: >-
        (owner.spec.quiescePods or false) && (step == 'Completed' || errors.size() > 0) ? mtcUnconverted(volumeMigration) : []
      stranded: "unconverted.size() > 0 ? mtcStranded(unconverted, deployments + statefulSets, newClaims) : []"
    active: step != 'Completed'
    data: {namespaces: migrating.source}
    failed: errors.size() > 0 || failure.size() > 0
    partial: step == 'Completed' && errors.size() + failure.size() == 0 && !canceled && mtcLeftWorkUndone(owner, volumeMigration)
    canceled: canceled
    start: owner.status.startTimestamp or ''
    end: mtcEnded(owner)
    runOf: {kind: MigPlan, name: "${planName}", namespace: "${planHome}"}
    parts: {noun: claim, forEach: "volumeMigration.map(m, mtcClaims(m, [], [])).flatten()", name: "${each.name}", state: "${each.state}", doing: copying}
    progress: {done: veleroWork.done or '', percent: veleroWork.percent or ''}
    operator: [controller, controllerDeployment, backupServer, restoreServer, backupDeployment, restoreDeployment,
      backupAgents, restoreAgents]
    phase: ${stepNow}
    phaseSince: stepSince

    objects:
      plan: {kind: MigPlan, namespace: "${planHome}", name: "${planName}"}
      namedPlan: {like: plan, when: unjudged, missing: "Create it, or correct spec.migPlanRef."}
      storage:
        kind: MigStorage
        when: holds(plan, 'StorageNotReady')
        namespace: ${spec.migStorageRef.namespace or owner.metadata.namespace}
        name: ${spec.migStorageRef.name or ''}
      planRuns: {kind: MigMigration, fieldSelector: {spec.migPlanRef.name: ["${planName}"]}}
      ahead: {like: planRuns, where: "phaseOf(item) != 'Completed' && !holds(item, 'Postponed')"}
      migHook: {kind: MigHook, namespace: "${hook.reference.namespace or planHome}", name: "${hook.reference.name or ''}"}
      namedHook: {like: migHook, when: unjudged, missing: "Create it, or correct the plan's spec.hooks."}
      sourceHook:
        kind: Job
        what: Hook Job
        cluster: source
        when: hookTarget == 'source'
        namespace: ${hook.executionNamespace or '*'}
        labels: {phase: "${hookPhase}", owner: "${uid}"}
        required: true
      destinationHook: {like: sourceHook, cluster: destination, when: hookTarget == 'destination'}
      sourceRegistry:
        kind: Pod
        what: Registry Pod
        cluster: source
        when: registriesNeeded || (plan.size() > 0 && holds(owner, 'RegistriesHealthy'))
        namespace: openshift-migration
        labels: {migration.openshift.io/migration-registry: "True", migplan: "${plan[0].metadata.uid}"}
        where: phaseOf(item) != 'Failed'  # not evicted
      destinationRegistry: {like: sourceRegistry, cluster: destination}
      sourceRegistryDeployment:  # says why there is no pod
        like: sourceRegistry
        kind: Deployment
        when: registriesNeeded && sourceRegistry.size() == 0
        required: true
      destinationRegistryDeployment:
        like: sourceRegistryDeployment
        cluster: destination
        when: registriesNeeded && destinationRegistry.size() == 0
      sourceStage:
        kind: Pod
        what: Stage Pod
        cluster: source
        namespaces: migrating.source
        labels: {migmigration: "${uid}", migration.openshift.io/is-stage-pod: "True"}
      destinationStage: {like: sourceStage, cluster: destination, namespaces: migrating.destination}
      oldSourceStage:
        like: sourceStage
        labels: {migration.openshift.io/is-stage-pod: "True"}
        where: "!(phaseOf(item) in ['Succeeded', 'Failed', 'Unknown'])"
        toGo: true
      oldDestinationStage: {like: oldSourceStage, cluster: destination, namespaces: migrating.destination}
      sourceVelero:
        kind: Pod
        what: Velero Pod
        cluster: source
        namespace: openshift-migration
        labels: {component: velero}
        where: phaseOf(item) != 'Failed' && ownerNamed(item, ['DaemonSet', 'Job']) == ''  # the node agents have this label too
      destinationVelero: {like: sourceVelero, cluster: destination}
      sourceVeleroDeployment:
        {like: sourceVelero, kind: Deployment, when: sourceVelero.size() == 0, labels: {}, name: velero, required: true}
      destinationVeleroDeployment: {like: sourceVeleroDeployment, cluster: destination, when: destinationVelero.size() == 0}
      restic: {like: sourceVelero, what: Restic Pod, labels: {name: restic}, where: phaseOf(item) != 'Failed'}
      resticSet: {like: restic, kind: DaemonSet, labels: {}, name: restic, required: restic.size() == 0}
      backupServer:
        {like: sourceVelero, what: Velero server, when: backingUp, where: "ownerNamed(item, ['DaemonSet', 'Job']) == ''"}
      restoreServer: {like: backupServer, cluster: destination, when: needsDestinationVelero}
      backupDeployment:  # while the phase waits on Velero's pods, they speak for themselves
        like: backupServer
        kind: Deployment
        when: backingUp || awaitsVelero
        labels: {}
        name: velero
        where: "!awaitsVelero || (has(item.spec.replicas) && item.spec.replicas == 0)"
      restoreDeployment: {like: backupDeployment, cluster: destination, when: needsDestinationVelero || awaitsVelero}
      backupAgents:
        like: backupServer
        what: Velero node agent
        when: backingUp && stepNow.contains('Stage')  # only these steps copy volumes
        forEach: "['restic', 'node-agent']"
        labels: {name: "${each}"}
        where: true
      restoreAgents: {like: backupAgents, cluster: destination, when: restoring && stepNow.contains('Stage')}
      sourceApplication:
        kind: Pod
        what: application Pod on source cluster
        cluster: source
        namespaces: quiescing.source
        where: mtcMustStop(item, quiescing)
        toGo: true
      destinationApplication:
        like: sourceApplication
        what: application Pod on destination cluster
        cluster: destination
        namespaces: quiescing.destination
      unreadyApplication:
        kind: Pod
        what: application Pod on destination cluster
        cluster: destination
        namespaces: migrating.destination
        where: >-
          !healthy(item) && phaseOf(item) != 'Failed' && ownerNamed(item, quiescing.workloads.filter(k, k != 'Job')) != ''
      migratedPod:
        kind: Pod
        what: migrated object on destination cluster
        cluster: destination
        namespaces: migrating.destination
        labels: {migration.openshift.io/migrated-by-migplan: "${plan[0].metadata.uid}"}
        toGo: true
      migratedClaim: {like: migratedPod, kind: PersistentVolumeClaim}
      deployments: {kind: Deployment, what: application, cluster: source, namespaces: "unconverted.map(c, c.namespace)"}
      statefulSets: {like: deployments, kind: StatefulSet}
      newClaims: {kind: PersistentVolumeClaim, cluster: source, forEach: unconverted, namespace: "${each.namespace}", name: "${each.target}"}
      volumeMigration:
        kind: DirectVolumeMigration
        ownedBy: owner
        required: step != 'Completed'
        progress: {when: phaseOf(item) == 'RunRsyncOperations', percent: "mtcVolumeProgress(item, []).?percent.orValue('')"}
      imageMigration:
        kind: DirectImageMigration
        where: belongsTo(item, owner, 'migmigration')
        required: true
        healthy: phaseOf(item) != ''
        done: phaseOf(item) == 'Completed'
        end: mtcEnded(item)
        progress: {done: "mtcImageProgress(item).?done.orValue('')", total: "mtcImageProgress(item).?total.orValue('')"}
      backup:
        apiVersion: velero.io/v1
        kind: Backup
        what: Velero Backup
        cluster: source
        namespace: openshift-migration
        labels: {migration.openshift.io/migrated-by-migmigration: "${uid}"}
        where: "!otherSteps.exists(label, label in item.metadata.labels)"
        required: true
        healthy: (item.status.phase or 'New') != 'New' || runningBackups.size() > 0  # Velero takes up one at a time
        done: phaseOf(item) in ['Completed', 'Failed', 'PartiallyFailed', 'FailedValidation']
        end: item.status.completionTimestamp or ''
      restore:
        like: backup
        kind: Restore
        what: Velero Restore
        cluster: destination
        healthy: (item.status.phase or 'New') != 'New' || runningRestores.size() > 0
      backupCopy: {like: backup, cluster: destination, healthy: true}
      runningBackups: {like: backup, labels: {}, where: true, fieldSelector: {status.phase: [InProgress]}}
      runningRestores: {like: runningBackups, kind: Restore, cluster: destination}
      partialBackup:
        like: backup
        when: failedWork.exists(c, c.type.contains('Backup'))
        where: phaseOf(item) == 'PartiallyFailed'
        required: false
      partialRestore:
        like: restore
        where: phaseOf(item) == 'PartiallyFailed'
        required: false
        when: failedWork.exists(c, c.type.matches('Restore|Restic'))

    logs:
      migrationLog:
        pods: controller
        container: &mtc "${item.spec.containers.exists(c, c.name == 'mtc') ? 'mtc' : ''}"
        match: {logger: migration, migMigration: "${owner.metadata.name}"}
        when: ownStep
        ignore: odd number of arguments
      reconcilerLog: &reconcilerLog  # controller-runtime's own lines
        pods: controller
        container: *mtc
        match: {controller: migmigration-controller, name: "${owner.metadata.name}"}
        when: ownStep
        errors: Observed a panic
        reason: "${item.message.startsWith('Observed a panic') ? 'ControllerPanic' : 'ErrorInLog'}"
        message: >-
          ${item.message}${item.message.startsWith('Observed a panic') ? '. Pod ' + item.source + ' crashes whenever it reads this '
          + owner.kind + ', which stops every migration. Delete the ' + owner.kind + '.' : ''}

    waitsOn: [sourceRegistry, destinationRegistry, sourceRegistryDeployment, destinationRegistryDeployment]
    phases:
      - name: Postponed
        description: Waiting for its turn among the plan's migrations
        when: holds(owner, 'Postponed') && blocking.size() == 0
        since: newest([changedAt(owner, 'Postponed'), mtcEnded(planRuns)])
        queuedBehind: [ahead]
        waitsFor: "${ahead.size() > 0 ? 'It waits for MigMigration ' + names(ahead)[0] : 'No migration is ahead of it'}."
      - &blocked
        name: Blocked
        description: Cannot start
        when: step == '' && blocking.size() > 0
        since: blocking[0].lastTransitionTime
      - &pending
        name: Pending
        description: Waiting for mig-controller
        when: stepNow == ''
        waitsFor: mig-controller has not started this migration.
      - {own: [Completed], waitsOn: [volumeMigration, partialBackup, partialRestore]}
      - {when: canceled && errors.size() + failure.size() == 0, canceling: true}
      - {when: hookPhase != '' && has(hook.phase), waitsOn: &hook [sourceHook, destinationHook], endsWith: *hook, long: true}
      - {own: [StagePodsCreated, StagePodsFailed, SourceStagePodsFailed], waitsOn: [sourceStage]}
      - {own: [WaitForResticReady], waitsOn: [restic, resticSet]}
      - own: [WaitForVeleroReady]
        waitsOn: &velero [sourceVelero, destinationVelero, sourceVeleroDeployment, destinationVeleroDeployment]
      - own: [EnsureCloudSecretPropagated]
        waitsOn: *velero
        waitsFor: >-
          The credentials of the replication repository have to appear in the Velero pods.${anyHealthy(sourceVelero)
          && anyHealthy(destinationVelero) ? " Check the plan's MigStorage." : ''}
      - {when: backingUp, waitsOn: [backup], endsWith: [backup], long: true}
      - {when: restoring, waitsOn: [restore, destinationStage], endsWith: [restore], long: true}
      - own: [EnsureInitialBackupReplicated, EnsureStageBackupReplicated]
        waitsOn: [backupCopy]
        waitsFor: Velero on the destination has to find the Backup in the replication repository.
      - own: [WaitForDirectVolumeMigrationToComplete, WaitForDirectVolumeMigrationToRollbackComplete]
        waitsOn: [volumeMigration]
        endsWith: [volumeMigration]
        long: true
      - own: [WaitForDirectImageMigrationToComplete]  # no image is copied yet, and there is no count that could freeze
        when: >-
          imageMigration.exists(m, phaseOf(m) in
            ['Started', 'Prepare', 'CreateDestinationNamespaces', 'ListImageStreams', 'CreateDirectImageStreamMigrations'])
        waitsOn: [imageMigration]
        waitsFor: mig-controller has not begun to copy the image streams of ${names(imageMigration)}.
      - {own: [WaitForDirectImageMigrationToComplete], waitsOn: [imageMigration], endsWith: [imageMigration], long: true}
      - own: [EnsureQuiesced, EnsureSrcQuiesced]
        waitsOn: [sourceApplication]
        waitsFor: &quiescing >-
          ${mustStop.size() == 0 ? 'No pod is left to stop.'
            : terminating.size() == 0 ? 'MTC scales the workloads down only once. Scale ' + mtcWorkloadOf(mustStop[0]) + ' down.'
            : 'Pod ' + names(terminating)[0] + ' has been told to stop, and its grace period runs until '
              + terminating[0].metadata.deletionTimestamp + '. If it is safe to kill: kubectl delete pod -n '
              + terminating[0].metadata.namespace + ' ' + names(terminating)[0] + ' --grace-period=1'}
      - {own: [EnsureDestQuiesced], waitsOn: [destinationApplication], waitsFor: *quiescing}
      - {own: [WaitForStaleStagePodsTerminated, EnsureStagePodsTerminated], waitsOn: [oldSourceStage, oldDestinationStage]}
      - {own: [WaitForRefresh], waitsFor: "The plan controller has not cleared spec.refresh of MigPlan ${planName}."}
      - own: [Verification]
        waitsOn: [unreadyApplication]
        waitsFor: The migrated workloads in ${migrating.destination} have to become healthy.
      - own: [EnsureMigratedDeleted]
        waitsOn: [migratedPod, migratedClaim]
        waitsFor: The migrated objects in ${migrating.destination} have to be deleted. Look for finalizers there.

    evidence:
      # Each condition is echoed as an event, which outlives it. The status speaks instead.
      - ignore: true
        reasons: [
          Postponed, PlanNotReady, InvalidPlanRef, PlanClosed, HasFinalMigration, InvalidSpec, ConflictingPVCMappings, Failed,
          ReconcileFailed, RegistriesUnhealthy, UnhealthyNamespaces, StageNoOp, ResticErrors, ResticVerifyErrors,
          DirectVolumeMigrationBlocked, DirectVolumeMigrationFailed, DirectImageMigrationFailed,
          VeleroInitialBackupPartiallyFailed, VeleroStageBackupPartiallyFailed,
          VeleroStageRestorePartiallyFailed, VeleroFinalRestorePartiallyFailed]

    findings:
      - reason: MigrationError
        forEach: errors
        message: "${each.startsWith('DVM failed: ') && volumeMigration.size() > 0 ? volumesFailed : each}"
        summary: each.matches('^DVM failed|^(Backup|Restore|Hook job)[^.]* failed[.]?$')
        slot: ${each}
      - reason: MigrationError
        forEach: failure
        when: errors.size() + blocking.size() == 0 && each.category == 'Critical'
        message: ${each.message}
      - {fromConditions: {types: [PlanClosed, HasFinalMigration]}}  # these can never pass
      - {fromConditions: {of: blockers, except: [PlanClosed, HasFinalMigration]}, when: each.kind == '', patience: default}
      - fromConditions: {of: blockers}
        when: each.kind == 'MigPlan'
        about: {like: plan}
        message: >-
          ${each.message}${each.type == 'PvInvalidStorageClass' && mtcMissingClasses(plan).size() > 0
            ? ' The destination has no StorageClass ' + mtcMissingClasses(plan).join(', ') + '. Create it, or select another in the plan.' : ''}
        patience: default
      - {fromConditions: {of: blockers}, when: each.kind == 'MigStorage', about: {like: storage, shared: true}, patience: default}
      - fromConditions: {of: blockers}
        when: each.kind == 'MigCluster' && !volumesReportCluster
        about: &cluster {kind: MigCluster, namespace: "${each.object.namespace}", name: "${each.object.name}", shared: true}
        patience: default
      - fromConditions: {of: failedWork, except: [UnhealthyNamespaces, DirectVolumeMigrationFailed]}
        when: each.type != 'DirectImageMigrationFailed' || failedImages.size() == 0
        summary: step == 'Completed' && failedWork.size() == 1 && each.type.endsWith('PartiallyFailed')
        bypassed: true
      - {fromConditions: {of: failedWork, types: [UnhealthyNamespaces]}, patience: default}
      - reason: DirectVolumeMigrationFailed  # it reports for itself at once, so this waits for the migration's end
        when: stepNow == 'Completed' && (holds(owner, 'DirectVolumeMigrationFailed') || mtcLostClaims(volumeMigration))
        message: "${volumeMigration.size() > 0 ? volumesFailed : condition(owner, 'DirectVolumeMigrationFailed').message}"
        summary: true
        bypassed: true
      - &stranded
        reason: ApplicationDown
        forEach: stranded.filter(w, w.state != 'incomplete')
        slot: ${each.kind}/${each.namespace}/${each.name}
        message: >-
          ${each.kind} ${each.namespace}/${each.name} is down: ${each.state == 'stopped' ? 'MTC has left it scaled to zero'
          : 'MTC has switched it to claim ' + each.claim.target + ', which does not exist'}.
          Its data is still in claim ${each.claim.name}. Roll the plan back.
        summary: true
        bypassed: true
      - <<: *stranded
        reason: ApplicationDataIncomplete
        forEach: stranded.filter(w, w.state == 'incomplete')
        message: >-
          MTC has switched ${each.kind} ${each.namespace}/${each.name} to claim ${each.claim.target}, whose copy has failed.
          Its data is still in claim ${each.claim.name}. Stop it from writing, and roll the plan back.
      - reason: ApplicationNotQuiesced
        twin: Stalled  # with the slot, it has the id of the stall that it explains
        slot: phase/${step}
        when: broughtBack.size() > 0
        message: >-
          ${mtcWorkloadOf(broughtBack[0])} has made pod ${names(broughtBack)[0]} since the migration began, and MTC waits for it to go.
          MTC scales a workload down only once. Pause what scales it up, such as a GitOps tool or an autoscaler, and scale it down.
        since: newest([stepSince, broughtBack[0].metadata.creationTimestamp])
        patience: default
      - reason: ImageMigrationError
        forEach: failedImages
        about: {kind: DirectImageMigration, name: "${each.metadata.name}"}
        message: ${each.status.errors.join('; ')}
        bypassed: true
      - fromConditions: {of: images, categories: [Critical, Error], except: [Failed]}
        about: {kind: DirectImageMigration, name: "${each.object.name}"}
        when: "!each.type.endsWith('ClusterNotReady')"  # the plan says so too
        patience: default
      - &veleroError
        reason: VeleroError
        forEach: "backingUp ? backup : []"
        when: has(each.?status.failureReason) || has(each.?status.validationErrors)
        about: {like: backup, name: "${each.metadata.name}", unlessOwner: true}  # the velero profile may report it
        message: ${(each.status.validationErrors or []) + [?each.status.?failureReason]}
      - <<: *veleroError
        forEach: "restoring ? restore : []"
        about: {like: restore, name: "${each.metadata.name}", unlessOwner: true}

  - apiVersion: migration.openshift.io/v1alpha1
    kind: DirectVolumeMigration
    logger: directvolume
    ignoreAnnotations: [openshift.io/touch]
    tags: {dvm: "${owner.metadata.name}", migMigration: "${ownerNamed(owner, ['MigMigration'])}"}
    fields:
      spec: owner.spec or {}
    let:
      volumes: mtcVolumes(owner)
      blockers: "blocking.size() > 0 ? mtcBlockers(owner, sourceCluster, destinationCluster, [], []) : []"
      # When rsync has used up its attempts, nothing else says that the migration has failed.
      exhausted: volumes.givenUp.size() > 0 && (volumes.allEnded || step == 'Completed')
      copying: phase in ['RunRsyncOperations', 'WaitForRsyncClientPodsCompleted']
      clients: "phase == 'RunRsyncOperations' ? client : copying ? onlyClient : []"
      copied: "copying ? mtcVolumeProgress(owner, records) : {}"
      inLargeFile: mtcMayBeInLargeFile(owner, records, plan)
      # A cancellation deletes it, and with it the pods, which then exit with errors.
      deleted: has(owner.metadata.deletionTimestamp) && step != 'Completed'
      # The clean-up deletes the servers and the clients together.
      troubledServers: "copying && (step == phase || (step == 'MigrationFailed' && clients.size() > 0)) ? mtcTroubledServers(owner, clients) : []"
    active: step != 'Completed' && !deleted
    canceled: deleted
    data: {claims: "(spec.persistentVolumeClaims or []).map(c, c.?namespace.orValue('') + '/' + c.?name.orValue(''))"}
    failed: errors.size() > 0 || failure.size() > 0 || (exhausted && !deleted)
    partial: exhausted && !deleted && volumes.copied > 0
    parts:
      noun: claim
      # Only a pod dates an attempt under way, and another cluster's pods may be out of reach.
      forEach: "mtcClaims(owner, records, copying && (sourceCluster[0].spec.isHostCluster or false) ? clients : [])"
      name: ${each.name}
      state: ${each.state}
      doing: copying
      percent: each.percent
      start: each.start
      end: each.end
    progress: {pulse: copied.mark or '', percent: copied.percent or ''}
    operator: [controller, controllerDeployment]
    start: owner.status.startTimestamp or ''
    end: "newest((failure.size() > 0 ? failure : conditionsOf(owner)).map(c, c.lastTransitionTime))"
    phase: "${exhausted ? 'RunRsyncOperations' : stepNow}"
    phaseDescription: "${stepNow == step && !exhausted ? (owner.status.phaseDescription or '') : ''}"
    phaseSince: stepSince

    objects:
      migration: {kind: MigMigration, name: "${ownerNamed(owner, ['MigMigration'])}"}
      plan:  # it has the claims' sizes
        kind: MigPlan
        namespace: ${migration[0].spec.migPlanRef.namespace or owner.metadata.namespace}
        name: ${migration[0].spec.migPlanRef.name or ''}
      sourceClaims:
        kind: PersistentVolumeClaim
        what: PVC on source cluster
        cluster: source
        forEach: volumes.unfinished
        namespace: ${each.split('/')[0]}
        name: ${each.split('/')[1]}
      route:
        kind: Route
        what: Rsync Route on destination cluster
        cluster: destination
        namespaces: migrating.destination
        name: dvm
        required: service.size() == 0
      service:  # in place of the Route, with RSYNC_ENDPOINT_TYPE set
        kind: Service
        what: Rsync Service on destination cluster
        cluster: destination
        when: route.size() == 0
        namespaces: migrating.destination
        name: directvolumemigration-rsync-transfer-svc
      transfer:
        kind: Pod
        what: Rsync transfer Pod on destination cluster
        cluster: destination
        namespaces: migrating.destination
        labels: {owner: directvolumemigration, purpose: rsync}
        # In 1.4 no label names the DirectVolumeMigration, and up to 1.5 a client's says rsync-client.
        where: (item.metadata.labels.directvolumemigration or uid) in [uid, 'rsync-client']
        required: "!copying"
        # A server that is killed leaves only its verbose lines, which are no errors.
        log: {ignore: 'No trusted certificates found|TIMEOUTclose|:\d\d \[\d+\] (?!.*(?i:error|fail|denied|unable|cannot|rsync:))'}
      stunnel:
        like: transfer
        what: Stunnel Client Pod on source cluster
        cluster: source
        namespaces: migrating.source
        labels: {owner: directvolumemigration, purpose: stunnel}
      client:
        like: stunnel
        what: Rsync client Pod on source cluster
        labels: {migration.openshift.io/rsync-attempt: "*"}
        slot: ${item.metadata.namespace}/${item.metadata.labels['migration.openshift.io/created-for-pvc'] or item.metadata.name}
        part: "${claimNames([item]).size() > 0 ? item.metadata.namespace + '/' + claimNames([item])[0] : ''}"
        follows: ${mtcServerSlot(spec, item.metadata.namespace)}
        required: volumes.needsClient
        log:
          errors: '^(rsync( error| warning)?:|@ERROR|ERROR:|file has vanished:|\[\w+\] io timeout)'
          # rsync prints each line again with a time, in varying order. Of stunnel's errors, the first two come in healthy runs too,
          # and the others repeat one that says more.
          ignore: '\d\d:\d\d:\d\d \[\d+\] |LOG[5-7]\[|No trusted certificates found|TIMEOUTclose|\[ui\]: Error resolving|No more addresses'
          sidecars: {rsync: stunnel}
      lastClient:  # the pods of the claims that are copied stay, and would hide that the last one's is gone
        like: client
        when: volumes.needsClient && client.size() > 0 && client.size() <= volumes.copied
        where: phaseOf(item) != 'Succeeded'
      onlyClient:  # early in 1.4 there were no retries, and so no attempt label
        like: client
        labels: {directvolumemigration: rsync-client}
        slot: ${item.metadata.namespace}/${item.metadata.name}
        required: true
      # It remembers the attempts for one claim, whose pods MTC deletes within seconds.
      records: {kind: DirectVolumeMigrationProgress, ownedBy: owner, when: volumes.needsRecords}
      pendingVm:  # KubeVirt's migration knows whether it only waits for its turn
        apiVersion: kubevirt.io/v1
        kind: VirtualMachineInstanceMigration
        when: sourceCluster[0].spec.isHostCluster or false  # elsewhere it is no owner, and so has no diagnosis
        forEach: volumes.pendingVms
        namespace: ${each.namespace}
        fieldSelector: {spec.vmiName: ["${each.name}"]}
        where: "!(phaseOf(item) in ['Succeeded', 'Failed'])"
        tags: {vm: "${item.spec.vmiName}"}
      oldSourcePod:
        kind: Pod
        what: Rsync resource on source cluster
        cluster: source
        namespaces: migrating.source
        labels: {app: "*"}
        where: item.metadata.labels.app.matches('^directvolumemigration-rsync-transfer(-block)?$')
        toGo: true
      oldDestinationPod:
        like: oldSourcePod
        what: Rsync resource on destination cluster
        cluster: destination
        namespaces: migrating.destination
      oldSourceService: {like: oldSourcePod, kind: Service}
      oldDestinationService: {like: oldDestinationPod, kind: Service}
      oldRoute: {like: oldDestinationPod, kind: Route}

    logs:
      claimLog:  # these lines name no migration
        pods: controller
        container: *mtc
        when: step == 'RunRsyncOperations' && !exhausted
        forEach: volumes.unfinished
        match: {pvc: "${each}"}
        part: [pvc]
        quote: [pvc]
        about: [sourceClaims]
        supersededBy: Rsync operation (is still running|completed)|created a new pod
      reconcilerLog: {<<: *reconcilerLog, when: true, match: {controller: directvolumemigration-controller, name: "${owner.metadata.name}"}}

    phases:
      - *blocked
      - *pending
      - {own: [EnsureRsyncRouteAdmitted], waitsOn: [route, service]}
      - {own: [WaitForRsyncTransferPodsRunning], waitsOn: [transfer]}
      - {own: [WaitForStunnelClientPodsRunning], waitsOn: [stunnel]}
      - {own: [WaitForRsyncClientPodsCompleted], waitsOn: [onlyClient, transfer], endsWith: [onlyClient], long: true}
      - own: [RunRsyncOperations]
        when: volumes.allEnded && !(spec.liveMigrate or false)
        waitsOn: [client, transfer]
        waitsFor: Every rsync operation has ended, but mig-controller has not moved on.
      - {own: [RunRsyncOperations], when: volumes.movesVms && !inLargeFile, waitsOn: &rsync [client, lastClient, transfer, pendingVm], long: true}
      - own: [RunRsyncOperations]
        when: inLargeFile
        waitsOn: *rsync
        endsWith: [client, lastClient]
        long: true
        frozenAfter: 24h
      - {own: [RunRsyncOperations], waitsOn: *rsync, endsWith: [client, lastClient], long: true}
      - own: [WaitForStaleRsyncResourcesTerminated, WaitForRsyncResourcesTerminated]
        waitsOn: [oldSourcePod, oldDestinationPod, oldSourceService, oldDestinationService, oldRoute]
        waitsFor: All that has the label app=directvolumemigration-rsync-transfer has to go, Secrets and ConfigMaps too.

    findings:
      - reason: MigrationError
        forEach: errors
        message: ${each}
        summary: each.contains('look at error condition')
        slot: ${each}
      - {fromConditions: {of: blockers}, when: each.kind == '', patience: default}
      - {fromConditions: {of: blockers}, when: each.kind == 'MigCluster', about: *cluster, patience: default}
      - fromConditions: {types: [FailedCreatingRsyncPods, FailedDeletingRsyncPods]}
        summary: true
        patience: default
      # These are all that is known of a cluster that eventwatch cannot see.
      - fromConditions:
          types: [RsyncRouteNotAdmitted, RsyncTransferPodsPending, StunnelClientPodsPending, RsyncClientPodsPending]
        when: "!(each.type.contains('Client') ? sourceCluster : destinationCluster).all(c, c.?spec.isHostCluster.orValue(false))"
        summary: true
        patience: stall
      - reason: LiveMigrationFailed
        forEach: volumes.failedVms
        slot: vm/${each.namespace}/${each.name}
        tags: {vm: "${each.name}"}
        message: "The live migration of VM ${each.namespace}/${each.name} has failed: ${each.message or 'MTC gives no reason.'}"
        bypassed: true
      # The reason and the slot make this the same finding as the pod's own.
      - reason: "${each.evicted ? 'Evicted' : 'ContainerFailed'}"
        slot: ${each.namespace}/${each.claim}
        part: ${each.part}
        follows: ${mtcServerSlot(spec, each.namespace)}
        forEach: "copying ? mtcFailedAttempts(records, owner) : []"
        when: "!mtcIsOutdated(each, (sourceCluster[0].spec.isHostCluster or false) ? clients : [])"
        about: {like: client, namespace: "${each.namespace}", name: "${each.pod}"}
        message: ${each.message or 'The rsync pod has failed'}
      - reason: RsyncServerGone
        forEach: troubledServers
        when: "!transfer.exists(p, p.metadata.namespace == each && !has(p.metadata.deletionTimestamp))"
        about: {like: transfer, namespace: "${each}", name: rsync-server, shared: true}
        message: >-
          The rsync server pod in namespace ${each} has been deleted. MTC never makes it again, so every further attempt fails.
          ${step == phase ? 'Cancel this migration, and start' : 'Start'} a new one.
        patience: 5s
      - reason: "${each.reason == 'OOMKilled' ? 'OOMKilled' : 'ContainerFailed'}"  # it is Ready again at once, and the attempt is lost
        twin: ContainerFailed
        forEach: "troubledServers.size() > 0 ? mtcServerCrashes(transfer.filter(p, p.metadata.namespace in troubledServers)) : []"
        about: {like: transfer, namespace: "${each.namespace}", name: "${each.pod}"}
        message: >-
          Container ${each.container} ${each.reason == 'OOMKilled' ? 'ran out of memory (OOMKilled) and exited' : 'exited'}
          with code ${each.exitCode}${each.exitCode == 0 ? ', and was restarted. That ends every copy under way.' : ''}
        attempt: true
      - reason: RsyncGaveUp
        forEach: volumes.givenUp
        part: ${each.part}
        follows: ${each.slot}
        about:
          kind: PersistentVolumeClaim
          what: PVC on source cluster
          cluster: source
          namespace: ${each.pvcReference.namespace or ''}
          name: ${each.pvcReference.name or ''}
        message: MTC has given up on claim ${each.pvcReference.name or ''} after ${each.currentAttempt or 0} rsync
          attempts. Its data is not migrated, whatever the MigMigration says.
