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
    clusterFaults: mtcClusterFaults(sourceCluster, destinationCluster)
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

owners:
  - apiVersion: migration.openshift.io/v1alpha1
    kind: MigMigration
    logger: migration
    ignoreAnnotations: [openshift.io/touch]  # rewritten at every reconcile
    tags: {migMigration: "${owner.metadata.name}"}
    fields:
      spec: plan[0].spec or {}
      hookTarget: migHook[0].spec.targetCluster
    let:
      planFaults: "holds(owner, 'PlanNotReady') ? conditionsOf(plan, ['Critical', 'Error']) : []"
      # The first two are copies of what the DirectVolumeMigration reports itself.
      warnings: >-
        conditionsOf(owner, ['Warn'], ['DirectVolumeMigrationBlocked', 'DirectVolumeMigrationFailed', 'StageNoOp', 'Failed'])
      volumesReportCluster: >-
        stepNow.startsWith('WaitForDirectVolumeMigration')
          && (holds(volumeMigration, 'SourceClusterNotReady') || holds(volumeMigration, 'DestinationClusterNotReady'))
      images: >-
        stepNow == 'WaitForDirectImageMigrationToComplete' || holds(owner, 'DirectImageMigrationFailed') ? imageMigration : []
      failedImages: images.filter(m, m.?status.errors.orValue([]).size() > 0)
      hookPhase: capture(stepNow, '^([A-Za-z]+)Hooks(Failed)?$')
      hook: (spec.hooks or []).filter(h, h.phase == hookPhase).last().orValue({})
      registriesNeeded: plan.size() > 0 && (stepNow == 'WaitForRegistriesReady' || holds(owner, 'RegistriesUnhealthy'))
      # One migration has up to two Backups and two Restores. These labels mark the ones that this step is not about.
      otherSteps: >-
        stepNow.contains('Stage') ? ['migration-initial-backup', 'migration-final-restore']
          : ['migration-stage-backup', 'migration-stage-restore']
      quiescing: mtcQuiescing(spec, stepNow)
    active: step != 'Completed'
    failed: errors.size() > 0 || failure.size() > 0
    # A migration that ends with warnings has left them behind, as a canceled one has; it has not recovered from them.
    canceled: (owner.spec.canceled or false) || holds(owner, 'Canceled') || warnings.size() > 0
    start: owner.status.startTimestamp or ''
    end: failure[0].lastTransitionTime or ''
    phase: ${stepNow}
    phaseSince: stepSince

    objects:
      plan:
        kind: MigPlan
        namespace: ${owner.spec.migPlanRef.namespace or owner.metadata.namespace}
        name: ${owner.spec.migPlanRef.name or ''}
      namedPlan: {like: plan, when: unjudged, missing: "Create it, or correct spec.migPlanRef."}
      migHook:
        kind: MigHook
        namespace: ${hook.reference.namespace or owner.metadata.namespace}
        name: ${hook.reference.name or ''}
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
        where: phaseOf(item) != 'Failed'
      destinationVelero: {like: sourceVelero, cluster: destination}
      sourceVeleroDeployment:
        kind: Deployment
        what: Velero Pod
        cluster: source
        when: sourceVelero.size() == 0
        namespace: openshift-migration
        name: velero
        required: true
      destinationVeleroDeployment: {like: sourceVeleroDeployment, cluster: destination, when: destinationVelero.size() == 0}
      restic: {like: sourceVelero, what: Restic Pod, labels: {name: restic}}
      resticSet:
        kind: DaemonSet
        what: Restic Pod
        cluster: source
        namespace: openshift-migration
        name: restic
        required: restic.size() == 0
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
      volumeMigration: {kind: DirectVolumeMigration, where: "belongsTo(item, owner, 'migmigration')"}
      imageMigration: {like: volumeMigration, kind: DirectImageMigration, required: true, healthy: phaseOf(item) != ''}
      backup:
        apiVersion: velero.io/v1
        kind: Backup
        what: Velero Backup
        cluster: source
        namespace: openshift-migration
        labels: {migration.openshift.io/migrated-by-migmigration: "${uid}"}
        where: "!otherSteps.exists(label, label in item.metadata.labels)"
        required: true
        healthy: (item.status.phase or 'New') != 'New'  # Velero takes up one at a time
      restore: {like: backup, kind: Restore, what: Velero Restore, cluster: destination}
      backupCopy: {like: backup, cluster: destination}

    waitsOn: [sourceRegistry, destinationRegistry, sourceRegistryDeployment, destinationRegistryDeployment]
    phases:
      - name: Postponed
        description: Waiting for its turn among the plan's migrations
        when: holds(owner, 'Postponed') && blocking.size() == 0
        since: changedAt(owner, 'Postponed')
        long: true
      - name: Blocked
        description: Cannot start
        when: step == '' && blocking.size() > 0
        since: blocking[0].lastTransitionTime
      - name: Pending
        description: Waiting for mig-controller
        when: stepNow == ''
        waitsFor: mig-controller has not started this migration. Check that the controller is running.
      - {when: hookPhase != '', waitsOn: [sourceHook, destinationHook], long: true}
      - {own: [StagePodsCreated, StagePodsFailed, SourceStagePodsFailed], waitsOn: [sourceStage]}
      - {own: [WaitForResticReady], waitsOn: [restic, resticSet]}
      - own: [WaitForVeleroReady]
        waitsOn: [sourceVelero, destinationVelero, sourceVeleroDeployment, destinationVeleroDeployment]
      - own: [EnsureCloudSecretPropagated]
        waitsOn: [sourceVelero, destinationVelero, sourceVeleroDeployment, destinationVeleroDeployment]
        waitsFor: The credentials of the replication repository have to appear in the Velero pods. Check the plan's MigStorage.
      - own: [InitialBackupCreated, InitialBackupFailed, StageBackupCreated, StageBackupFailed]
        waitsOn: [backup]
        long: true
      - own: [StageRestoreCreated, StageRestoreFailed, FinalRestoreCreated, FinalRestoreFailed]
        waitsOn: [restore, destinationStage]
        long: true
      - own: [EnsureInitialBackupReplicated, EnsureStageBackupReplicated]
        waitsOn: [backupCopy]
        waitsFor: Velero on the destination has to find the Backup in the replication repository. Check its access.
      - own: [WaitForDirectVolumeMigrationToComplete, WaitForDirectVolumeMigrationToRollbackComplete]
        waitsOn: [volumeMigration]
        long: true
      - {own: [WaitForDirectImageMigrationToComplete], waitsOn: [imageMigration], long: true}
      - own: [EnsureQuiesced, EnsureSrcQuiesced]
        waitsOn: [sourceApplication]
        waitsFor: MTC scales the workloads down only once. Scale down whatever has brought a pod back.
      - own: [EnsureDestQuiesced]
        waitsOn: [destinationApplication]
        waitsFor: MTC scales the workloads down only once. Scale down whatever has brought a pod back.
      - own: [WaitForStaleStagePodsTerminated, EnsureStagePodsTerminated]
        waitsOn: [oldSourceStage, oldDestinationStage]
      - own: [WaitForRefresh]
        waitsFor: The plan controller has not cleared spec.refresh of MigPlan ${owner.spec.migPlanRef.name or ''}.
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
        message: >-
          ${each.startsWith('DVM failed: ') && volumeMigration.size() > 0
            ? 'DirectVolumeMigration ' + names(volumeMigration)[0] + ' has failed. Its own lines give the cause.' : each}
        slot: ${each}
      - reason: MigrationError
        forEach: failure
        when: errors.size() + blocking.size() == 0 && each.category == 'Critical'
        message: ${each.message}
      - fromConditions: {categories: [Critical, Error], except: [Failed, Postponed, PlanNotReady, ReconcileFailed]}
        patience: 5s
      # Healthy runs have these for a moment. Where the plan says why it is not ready, that is reported in its place.
      - fromConditions: {categories: [Critical, Error], types: [PlanNotReady, ReconcileFailed]}
        when: each.type != 'PlanNotReady' || planFaults.size() == 0
        patience: default
      - fromConditions: {of: planFaults}
        about: {like: plan}
        when: "!each.type.endsWith('ClusterNotReady') || !clusterFaults.exists(f, f.echo == each.type)"
        patience: 5s
      - fromConditions: {of: "planFaults.size() > 0 && !volumesReportCluster ? clusterFaults : []"}
        about: {kind: MigCluster, namespace: "${each.object.namespace}", name: "${each.object.name}"}
        patience: 5s
      - fromConditions: {of: warnings, except: [UnhealthyNamespaces]}
        when: each.type != 'DirectImageMigrationFailed' || failedImages.size() == 0
      - {fromConditions: {of: warnings, types: [UnhealthyNamespaces]}, patience: default}
      - reason: ImageMigrationError
        forEach: failedImages
        about: {kind: DirectImageMigration, name: "${each.metadata.name}"}
        message: ${each.status.errors.join('; ')}
      - fromConditions: {of: images, categories: [Critical, Error], except: [Failed]}
        about: {kind: DirectImageMigration, name: "${each.object.name}"}
        when: "!each.type.endsWith('ClusterNotReady')"  # the plan says so too
        patience: 5s
      - reason: VeleroError
        forEach: "phase.matches('^(Initial|Stage)Backup(Created|Failed)$') ? backup : []"
        when: has(each.?status.failureReason) || has(each.?status.validationErrors)
        about: {like: backup, name: "${each.metadata.name}", unlessOwner: true}  # the velero profile may report it
        message: ${(each.status.validationErrors or []) + [?each.status.?failureReason]}
      - reason: VeleroError
        forEach: "phase.matches('^(Stage|Final)Restore(Created|Failed)$') ? restore : []"
        when: has(each.?status.failureReason) || has(each.?status.validationErrors)
        about: {like: restore, name: "${each.metadata.name}", unlessOwner: true}
        message: ${(each.status.validationErrors or []) + [?each.status.?failureReason]}

  - apiVersion: migration.openshift.io/v1alpha1
    kind: DirectVolumeMigration
    logger: directvolume
    ignoreAnnotations: [openshift.io/touch]
    tags: {dvm: "${owner.metadata.name}", migMigration: "${ownerNamed(owner, ['MigMigration'])}"}
    fields:
      spec: owner.spec or {}
      operations: owner.status.rsyncOperations or []
    let:
      givenUp: operations.filter(o, o.?failed.orValue(false))
      unfinished: operations.filter(o, !o.?failed.orValue(false) && !o.?succeeded.orValue(false))
      # When rsync has used up its attempts, nothing else says that the migration has failed.
      exhausted: givenUp.size() > 0 && (unfinished.size() == 0 || step == 'Completed')
      copying: phase in ['RunRsyncOperations', 'WaitForRsyncClientPodsCompleted']
    active: step != 'Completed'
    failed: errors.size() > 0 || failure.size() > 0 || exhausted
    start: owner.status.startTimestamp or ''
    end: "newest((failure.size() > 0 ? failure : conditionsOf(owner)).map(c, c.lastTransitionTime))"
    phase: "${exhausted ? 'RunRsyncOperations' : stepNow}"
    phaseDescription: "${stepNow == step && !exhausted ? (owner.status.phaseDescription or '') : ''}"
    phaseSince: stepSince

    objects:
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
        required: "operations.size() > 0 ? unfinished.size() > 0 : !(spec.liveMigrate or false)"
      onlyClient:  # early in 1.4 there were no retries, and so no attempt label
        like: client
        labels: {directvolumemigration: rsync-client}
        slot: ${item.metadata.namespace}/${item.metadata.name}
        required: true
      # It remembers the attempts for one claim, whose pods MTC deletes within seconds.
      progress: {kind: DirectVolumeMigrationProgress, ownedBy: owner}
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

    phases:
      - name: Blocked
        description: Cannot start
        when: step == '' && blocking.size() > 0
        since: blocking[0].lastTransitionTime
      - name: Pending
        description: Waiting for mig-controller
        when: stepNow == ''
        waitsFor: mig-controller has not started this volume migration. Check that the controller is running.
      - {own: [EnsureRsyncRouteAdmitted], waitsOn: [route, service]}
      - {own: [WaitForRsyncTransferPodsRunning], waitsOn: [transfer]}
      - {own: [WaitForStunnelClientPodsRunning], waitsOn: [stunnel]}
      - {own: [WaitForRsyncClientPodsCompleted], waitsOn: [onlyClient, transfer], long: true}
      - {own: [RunRsyncOperations], waitsOn: [client, transfer], long: true}
      - own: [WaitForStaleRsyncResourcesTerminated, WaitForRsyncResourcesTerminated]
        waitsOn: [oldSourcePod, oldDestinationPod, oldSourceService, oldDestinationService, oldRoute]
        waitsFor: All that has the label app=directvolumemigration-rsync-transfer has to go, Secrets and ConfigMaps too.

    findings:
      - {reason: MigrationError, forEach: errors, message: "${each}", slot: "${each}"}
      - fromConditions: {of: blocking, except: [ReconcileFailed]}
        when: "!clusterFaults.exists(f, f.echo == each.type)"
        patience: 5s
      - {fromConditions: {of: blocking, types: [ReconcileFailed]}, patience: default}
      - fromConditions: {of: "blocking.size() > 0 ? clusterFaults.filter(f, holds(owner, f.echo)) : []"}
        about: {kind: MigCluster, namespace: "${each.object.namespace}", name: "${each.object.name}"}
        patience: 5s
      - fromConditions: {types: [FailedCreatingRsyncPods, FailedDeletingRsyncPods]}
        message: ${each.message} Look for a quota or an SCC that refuses them; only mig-controller's log says.
        since: "''"
      # The reason and the slot make this the same finding as the pod's own.
      - reason: "${each.evicted ? 'Evicted' : 'ContainerFailed'}"
        slot: ${each.namespace}/${each.claim}
        forEach: "copying ? mtcFailedAttempts(progress) : []"
        about: {like: client, namespace: "${each.namespace}", name: "${each.pod}"}
        message: ${each.message or 'The rsync pod has failed'}
      - reason: RsyncGaveUp
        forEach: givenUp
        about:
          kind: PersistentVolumeClaim
          what: PVC on source cluster
          cluster: source
          namespace: ${each.pvcReference.namespace or ''}
          name: ${each.pvcReference.name or ''}
        message: MTC has given up on claim ${each.pvcReference.name or ''} after ${each.currentAttempt or 0} rsync
          attempts. Its data is not migrated, whatever the MigMigration says.
