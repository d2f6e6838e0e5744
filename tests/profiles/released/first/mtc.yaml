version: 1
name: mtc
description: Migration Toolkit for Containers, 1.4 and later
owners:
  - apiVersion: migration.openshift.io/v1alpha1
    kind: MigMigration
    logger: migration
    ignoreAnnotations: &touch [openshift.io/touch]  # rewritten at every reconcile
    tags:
      migMigration: ${owner.metadata.name}
    let:
      <<: &status
        step: "owner.?status.phase.orValue('')"
        conditions: "owner.?status.conditions.orValue([]).filter(c, c.status == 'True')"
        types: "conditions.map(c, c.type)"
        errors: "owner.?status.errors.orValue([])"
        failure: "conditions.filter(c, c.type == 'Failed')"
        blocking: "conditions.filter(c, c.category in ['Critical', 'Error'] && !(c.type in ['Failed', 'Postponed']))"
        running: "conditions.filter(c, c.type == 'Running' && c.?reason.orValue('') == step)"
        # Both success and failure end in Completed. The Failed condition names the step, unless the spec was refused.
        stepNow: "failure.filter(c, !(c.?reason.orValue('') in ['NotSupported', 'PvNameConflict']))[?0].reason.orValue(step)"
        uid: "owner.metadata.?uid.orValue('')"
        # Once the controller has seen a wrong reference, its condition speaks.
        unjudged: "step != 'Completed' && blocking.size() == 0"
        clusterFaults: >-
          (sourceCluster.map(k, {'on': k, 'echo': 'SourceClusterNotReady'})
            + destinationCluster.map(k, {'on': k, 'echo': 'DestinationClusterNotReady'})).map(s, s.on.?status.conditions
            .orValue([]).filter(c, c.category in ['Critical', 'Error']).map(c, {'on': s.on, 'echo': s.echo, 'is': c})).flatten()
      spec: "plan[?0].spec.orValue({})"
      sourceNamespaces: "spec.?namespaces.orValue([]).map(n, n.split(':')[0])"
      destinationNamespaces: "spec.?namespaces.orValue([]).map(n, n.split(':').last().value())"
      planFaults: >-
        'PlanNotReady' in types ? plan[?0].status.conditions.orValue([]).filter(c, c.category in ['Critical', 'Error']) : []
      # The first two are copies of what the DirectVolumeMigration reports itself.
      warnings: >-
        conditions.filter(c, c.category == 'Warn'
          && !(c.type in ['DirectVolumeMigrationBlocked', 'DirectVolumeMigrationFailed', 'StageNoOp', 'Failed']))
      volumesReportCluster: >-
        stepNow.startsWith('WaitForDirectVolumeMigration')
        && volumeMigration.exists(m, holds(m, 'SourceClusterNotReady') || holds(m, 'DestinationClusterNotReady'))
      images: "stepNow == 'WaitForDirectImageMigrationToComplete' || 'DirectImageMigrationFailed' in types ? imageMigration : []"
      failedImages: "images.filter(m, m.?status.errors.orValue([]).size() > 0)"
      hookPhase: "capture(stepNow, '^([A-Za-z]+)Hooks(Failed)?$')"
      hook: "spec.?hooks.orValue([]).filter(h, h.phase == hookPhase).last().orValue({})"
      hookTarget: "migHook[?0].spec.targetCluster.orValue('')"
      registriesNeeded: "plan.size() > 0 && (stepNow == 'WaitForRegistriesReady' || 'RegistriesUnhealthy' in types)"
      # One migration has up to two Backups and two Restores. These labels mark the ones that this step is not about.
      otherSteps: >-
        stepNow.contains('Stage') ? ['migration-initial-backup', 'migration-final-restore']
          : ['migration-stage-backup', 'migration-stage-restore']
      workloads: >-
        ['ReplicationController', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job']
          + (spec.?liveMigrate.orValue(false) ? [] : ['VirtualMachineInstance'])
      # Newer versions quiesce only around the claims that they copy. A name is `source` or `source:destination`.
      copied: >-
        stepNow == 'EnsureQuiesced' ? [] : spec.?persistentVolumes.orValue([])
          .filter(v, v.?selection.action.orValue('') == 'copy' && has(v.?pvc.name) && has(v.?pvc.namespace)).map(v, v.pvc)
      quiesced: >-
        spec.?namespaces.orValue([]).map(n, n.split(':')).filter(n, copied.size() == 0 || copied.exists(c, c.namespace == n[0]))
      copiedClaims: >-
        quiesced.map(n, copied.filter(c, c.namespace == n[0])
          .map(c, c.name.split(':').map(name, n.map(side, side + '/' + name)))).flatten(3)
    active: "step != 'Completed'"
    failed: "errors.size() > 0 || failure.size() > 0"
    # A migration that ends with warnings has left them behind, as a canceled one has; it has not recovered from them.
    canceled: "owner.?spec.canceled.orValue(false) || 'Canceled' in types || warnings.size() > 0"
    start: &start "owner.?status.startTimestamp.orValue('')"
    end: "failure[?0].lastTransitionTime.orValue('')"
    phase: ${stepNow}
    phaseSince: &since "(failure + running + blocking)[?0].lastTransitionTime.orValue('')"

    clusters: &clusters
      source: &cluster
        of: sourceCluster
        name: ${item.metadata.name}
        local: "item.?spec.isHostCluster.orValue(false)"
        discover:
          url: ${item.?spec.url.orValue('')}
          caBundle: ${item.?spec.caBundle.orValue('')}
          insecure: "item.?spec.insecure.orValue(false)"
          secretNamespace: ${item.?spec.serviceAccountSecretRef.namespace.orValue('')}
          secretName: ${item.?spec.serviceAccountSecretRef.name.orValue('')}
          tokenKey: saToken
      destination: {<<: *cluster, of: destinationCluster}

    objects:
      plan: &plan
        kind: MigPlan
        namespace: ${owner.?spec.migPlanRef.namespace.orValue(owner.metadata.namespace)}
        name: ${owner.?spec.migPlanRef.name.orValue('')}
      namedPlan: {<<: *plan, when: unjudged, missing: "Create it, or correct spec.migPlanRef."}
      <<: &migClusters
        sourceCluster: &source
          kind: MigCluster
          namespace: ${spec.?srcMigClusterRef.namespace.orValue(owner.metadata.namespace)}
          name: ${spec.?srcMigClusterRef.name.orValue('')}
        destinationCluster: &destination
          kind: MigCluster
          namespace: ${spec.?destMigClusterRef.namespace.orValue(owner.metadata.namespace)}
          name: ${spec.?destMigClusterRef.name.orValue('')}
        namedSource: {<<: *source, when: unjudged, missing: "Create it, or correct srcMigClusterRef."}
        namedDestination: {<<: *destination, when: unjudged, missing: "Create it, or correct destMigClusterRef."}
      migHook: &migHook
        kind: MigHook
        namespace: ${hook.?reference.namespace.orValue(owner.metadata.namespace)}
        name: ${hook.?reference.name.orValue('')}
      namedHook: {<<: *migHook, when: unjudged, missing: "Create it, or correct the plan's spec.hooks."}
      sourceHook: &hook
        kind: Job
        what: Hook Job
        cluster: source
        when: "hookTarget == 'source'"
        namespace: ${hook.?executionNamespace.orValue('*')}
        labels: {phase: "${hookPhase}", owner: "${uid}"}
        required: true
      destinationHook: {<<: *hook, cluster: destination, when: "hookTarget == 'destination'"}
      sourceRegistry: &registry
        kind: Pod
        what: Registry Pod
        cluster: source
        when: "registriesNeeded || (plan.size() > 0 && 'RegistriesHealthy' in types)"
        namespace: openshift-migration
        labels: {migration.openshift.io/migration-registry: "True", migplan: "${plan[0].metadata.uid}"}
        where: &notEvicted "item.?status.phase.orValue('') != 'Failed'"
      destinationRegistry: {<<: *registry, cluster: destination}
      sourceRegistryDeployment: &registryDeployment  # says why there is no pod
        <<: *registry
        kind: Deployment
        when: "registriesNeeded && sourceRegistry.size() == 0"
        required: true
      destinationRegistryDeployment:
        <<: *registryDeployment
        cluster: destination
        when: "registriesNeeded && destinationRegistry.size() == 0"
      sourceStage: &stage
        kind: Pod
        what: Stage Pod
        cluster: source
        forEach: sourceNamespaces
        namespace: ${each}
        labels: {migmigration: "${uid}", migration.openshift.io/is-stage-pod: "True"}
      destinationStage: {<<: *stage, cluster: destination, forEach: destinationNamespaces}
      oldSourceStage: &oldStage
        <<: *stage
        labels: {migration.openshift.io/is-stage-pod: "True"}
        where: "!(item.?status.phase.orValue('') in ['Succeeded', 'Failed', 'Unknown'])"
        toGo: true
      oldDestinationStage: {<<: *oldStage, cluster: destination, forEach: destinationNamespaces}
      restic:
        kind: Pod
        what: Restic Pod
        cluster: source
        namespace: openshift-migration
        labels: {name: restic}
        where: *notEvicted
      resticSet:
        kind: DaemonSet
        what: Restic Pod
        cluster: source
        namespace: openshift-migration
        name: restic
        required: "restic.size() == 0"
      sourceVelero: &velero
        kind: Pod
        what: Velero Pod
        cluster: source
        namespace: openshift-migration
        labels: {component: velero}
        where: *notEvicted
      destinationVelero: {<<: *velero, cluster: destination}
      sourceVeleroDeployment: &veleroDeployment
        kind: Deployment
        what: Velero Pod
        cluster: source
        when: "sourceVelero.size() == 0"
        namespace: openshift-migration
        name: velero
        required: true
      destinationVeleroDeployment: {<<: *veleroDeployment, cluster: destination, when: "destinationVelero.size() == 0"}
      sourceApplication: &application
        kind: Pod
        what: application Pod on source cluster
        cluster: source
        forEach: "quiesced.map(n, n[0])"
        namespace: ${each}
        where: >-
          !(item.?status.phase.orValue('') in ['Succeeded', 'Failed', 'Unknown']) && item.metadata.?ownerReferences.orValue([])
            .exists(o, o.kind in workloads) && (copied.size() == 0 || item.?spec.volumes.orValue([]).all(v,
              !has(v.persistentVolumeClaim) || item.metadata.namespace + '/' + v.persistentVolumeClaim.claimName in copiedClaims))
        toGo: true
      destinationApplication:
        <<: *application
        what: application Pod on destination cluster
        cluster: destination
        forEach: "quiesced.map(n, n.last().value())"
      unreadyApplication:
        kind: Pod
        what: application Pod on destination cluster
        cluster: destination
        forEach: destinationNamespaces
        namespace: ${each}
        where: >-
          !healthy(item) && item.?status.phase.orValue('') != 'Failed'
          && item.metadata.?ownerReferences.orValue([]).exists(o, o.kind in workloads && o.kind != 'Job')
      migratedPod: &migrated
        kind: Pod
        what: migrated object on destination cluster
        cluster: destination
        forEach: destinationNamespaces
        namespace: ${each}
        labels: {migration.openshift.io/migrated-by-migplan: "${plan[0].metadata.uid}"}
        toGo: true
      migratedClaim: {<<: *migrated, kind: PersistentVolumeClaim}
      volumeMigration: &child
        kind: DirectVolumeMigration
        where: >-
          item.metadata.?labels.migmigration.orValue('') == uid
          || item.metadata.?ownerReferences.orValue([]).exists(o, o.uid == uid)
      imageMigration:
        <<: *child
        kind: DirectImageMigration
        required: true
        healthy: "item.?status.phase.orValue('') != ''"
      backup: &backup
        apiVersion: velero.io/v1
        kind: Backup
        what: Velero Backup
        cluster: source
        namespace: openshift-migration
        labels: {migration.openshift.io/migrated-by-migmigration: "${uid}"}
        where: "!otherSteps.exists(label, label in item.metadata.labels)"
        required: true
        # Velero takes up one at a time. Until it does, the phase is absent or New.
        healthy: "item.?status.phase.orValue('New') != 'New'"
      restore: {<<: *backup, kind: Restore, what: Velero Restore, cluster: destination}
      backupCopy: {<<: *backup, cluster: destination}

    waitsOn: [sourceRegistry, destinationRegistry, sourceRegistryDeployment, destinationRegistryDeployment]
    phases:
      - name: Postponed
        description: Waiting for its turn among the plan's migrations
        when: "'Postponed' in types && blocking.size() == 0"
        since: "condition(owner, 'Postponed').lastTransitionTime"
        long: true
      - name: Blocked
        description: Cannot start
        when: "step == '' && blocking.size() > 0"
        since: "blocking[0].lastTransitionTime"
      - name: Pending
        description: Waiting for mig-controller
        when: "stepNow == ''"
        waitsFor: mig-controller has not started this migration. Check that the controller is running.
      - when: "hookPhase != ''"
        waitsOn: [sourceHook, destinationHook]
        long: true
      - own: [StagePodsCreated, StagePodsFailed, SourceStagePodsFailed]
        waitsOn: [sourceStage]
      - own: [WaitForResticReady]
        waitsOn: [restic, resticSet]
      - own: [WaitForVeleroReady]
        waitsOn: &veleros [sourceVelero, destinationVelero, sourceVeleroDeployment, destinationVeleroDeployment]
      - own: [EnsureCloudSecretPropagated]
        waitsOn: *veleros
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
      - own: [WaitForDirectImageMigrationToComplete]
        waitsOn: [imageMigration]
        long: true
      - own: [EnsureQuiesced, EnsureSrcQuiesced]
        waitsOn: [sourceApplication]
        waitsFor: &quiesce MTC scales the workloads down only once. Scale down whatever has brought a pod back.
      - own: [EnsureDestQuiesced]
        waitsOn: [destinationApplication]
        waitsFor: *quiesce
      - own: [WaitForStaleStagePodsTerminated, EnsureStagePodsTerminated]
        waitsOn: [oldSourceStage, oldDestinationStage]
      - own: [WaitForRefresh]
        waitsFor: The plan controller has not cleared spec.refresh of MigPlan ${owner.?spec.migPlanRef.name.orValue('')}.
      - own: [Verification]
        waitsOn: [unreadyApplication]
        waitsFor: The migrated workloads in ${destinationNamespaces} have to become healthy.
      - own: [EnsureMigratedDeleted]
        waitsOn: [migratedPod, migratedClaim]
        waitsFor: The migrated objects in ${destinationNamespaces} have to be deleted. Look for finalizers there.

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
      - &errors
        reason: MigrationError
        forEach: errors
        message: >-
          ${each.startsWith('DVM failed: ') && volumeMigration.size() > 0
            ? 'DirectVolumeMigration ' + volumeMigration[0].metadata.name + ' has failed. Its own lines give the cause.' : each}
        slot: ${each}
      - reason: MigrationError
        forEach: "errors.size() + blocking.size() == 0 ? failure.filter(c, c.category == 'Critical') : []"
        message: ${each.?message.orValue('')}
      - &condition
        reason: ${each.type}
        forEach: "blocking.filter(c, !(c.type in ['PlanNotReady', 'ReconcileFailed']))"
        message: ${each.?message.orValue('')}
        since: each.lastTransitionTime
        patience: 5s
      # Healthy runs have these for a moment. Where the plan says why it is not ready, that is reported in its place.
      - <<: *condition
        forEach: "blocking.filter(c, c.type == 'ReconcileFailed' || (c.type == 'PlanNotReady' && planFaults.size() == 0))"
        patience: default
      - <<: *condition
        forEach: "planFaults.filter(c, !c.type.endsWith('ClusterNotReady') || !clusterFaults.exists(f, f.echo == c.type))"
        about: {kind: MigPlan, namespace: "${plan[0].metadata.namespace}", name: "${plan[0].metadata.name}"}
      - &clusterFault
        reason: ${each.is.type}
        forEach: "planFaults.size() > 0 && !volumesReportCluster ? clusterFaults : []"
        about: {kind: MigCluster, namespace: "${each.on.metadata.namespace}", name: "${each.on.metadata.name}"}
        message: ${each.is.?message.orValue('')}
        since: each.is.lastTransitionTime
        patience: 5s
      - <<: *condition
        forEach: warnings
        when: "each.type != 'UnhealthyNamespaces' && (each.type != 'DirectImageMigrationFailed' || failedImages.size() == 0)"
        patience: 0s
      - {<<: *condition, forEach: "warnings.filter(c, c.type == 'UnhealthyNamespaces')", patience: default}
      - reason: ImageMigrationError
        forEach: failedImages
        about: {kind: DirectImageMigration, name: "${each.metadata.name}"}
        message: ${each.status.errors.join('; ')}
      - <<: *condition
        forEach: "images[?0].status.conditions.orValue([]).filter(c, c.category in ['Critical', 'Error'] && c.type != 'Failed')"
        when: "!each.type.endsWith('ClusterNotReady')"  # the plan says so too
        about: {kind: DirectImageMigration, name: "${images[0].metadata.name}"}
      - &veleroError
        reason: VeleroError
        forEach: "phase.matches('^(Initial|Stage)Backup(Created|Failed)$') ? backup : []"
        when: "has(each.?status.failureReason) || has(each.?status.validationErrors)"
        about: &veleroObject
          unlessOwner: true  # the velero profile reports those that it follows
          apiVersion: velero.io/v1
          kind: Backup
          what: Velero Backup
          cluster: source
          namespace: ${each.metadata.namespace}
          name: ${each.metadata.name}
        message: ${each.status.?validationErrors.orValue([]) + [?each.status.?failureReason]}
      - <<: *veleroError
        forEach: "phase.matches('^(Stage|Final)Restore(Created|Failed)$') ? restore : []"
        about: {<<: *veleroObject, kind: Restore, what: Velero Restore, cluster: destination}

  - apiVersion: migration.openshift.io/v1alpha1
    kind: DirectVolumeMigration
    logger: directvolume
    ignoreAnnotations: *touch
    tags:
      dvm: ${owner.metadata.name}
      migMigration: ${owner.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'MigMigration')[?0].name.orValue('')}
    let:
      <<: *status
      spec: "owner.?spec.orValue({})"
      claims: "spec.?persistentVolumeClaims.orValue([]).filter(c, has(c.namespace) && has(c.name))"
      sourceNamespaces: "claims.map(c, c.namespace).distinct()"
      destinationNamespaces: >-
        claims.map(c, c.?targetNamespace.orValue('') != '' ? c.targetNamespace : c.namespace).distinct()
      operations: "owner.?status.rsyncOperations.orValue([])"
      givenUp: "operations.filter(o, o.?failed.orValue(false))"
      unfinished: "operations.filter(o, !o.?failed.orValue(false) && !o.?succeeded.orValue(false))"
      # When rsync has used up its attempts, nothing else says that the migration has failed.
      exhausted: "givenUp.size() > 0 && (unfinished.size() == 0 || step == 'Completed')"
      copying: "phase in ['RunRsyncOperations', 'WaitForRsyncClientPodsCompleted']"
      # A DirectVolumeMigrationProgress remembers the attempts for one claim, whose pods MTC deletes within seconds.
      attempts: >-
        progress.filter(p, p.?status.phase.orValue('') != 'Succeeded').map(p, {'spec': p.?spec.orValue({}), 'failed':
          (p.?status.rsyncPodStatuses.orValue([]) + [?p.?status]).filter(s, s.?phase.orValue('') == 'Failed')})
      lastFailures: >-
        attempts.filter(a, a.failed.size() > 0).map(a, {'pod': a.failed.last().value(), 'ref': a.spec.?podRef.name.orValue(''),
          'home': a.spec.?podNamespace.or(a.spec.?podRef.namespace).orValue(''),
          'claim': a.spec.?podSelector[?'migration.openshift.io/created-for-pvc'].or(a.spec.?podRef.name).orValue('')})
    active: "step != 'Completed'"
    failed: "errors.size() > 0 || failure.size() > 0 || exhausted"
    start: *start
    end: "(failure.size() > 0 ? failure : conditions).map(c, c.lastTransitionTime).sort().last().orValue('')"
    phase: "${exhausted ? 'RunRsyncOperations' : stepNow}"
    phaseDescription: "${stepNow == step && !exhausted ? owner.?status.phaseDescription.orValue('') : ''}"
    phaseSince: *since
    clusters: *clusters

    objects:
      <<: *migClusters
      route:
        kind: Route
        what: Rsync Route on destination cluster
        cluster: destination
        forEach: destinationNamespaces
        namespace: ${each}
        name: dvm
        required: "service.size() == 0"
      service:  # in place of the Route, with RSYNC_ENDPOINT_TYPE set
        kind: Service
        what: Rsync Service on destination cluster
        cluster: destination
        when: "route.size() == 0"
        forEach: destinationNamespaces
        namespace: ${each}
        name: directvolumemigration-rsync-transfer-svc
      transfer: &transfer
        kind: Pod
        what: Rsync transfer Pod on destination cluster
        cluster: destination
        forEach: destinationNamespaces
        namespace: ${each}
        labels: {owner: directvolumemigration, purpose: rsync}
        # In 1.4 no label names the DirectVolumeMigration, and up to 1.5 a client's says rsync-client.
        where: &ours "item.metadata.labels[?'directvolumemigration'].orValue(uid) in [uid, 'rsync-client']"
        required: "!copying"
      stunnel:
        <<: *transfer
        what: Stunnel Client Pod on source cluster
        cluster: source
        forEach: sourceNamespaces
        labels: {owner: directvolumemigration, purpose: stunnel}
      client: &client
        kind: Pod
        what: Rsync client Pod on source cluster
        cluster: source
        forEach: sourceNamespaces
        namespace: ${each}
        labels: {migration.openshift.io/rsync-attempt: "*"}
        where: *ours
        slot: >-
          ${item.metadata.namespace}/${item.metadata.labels[?'migration.openshift.io/created-for-pvc'].orValue(item.metadata.name)}
        required: "operations.size() > 0 ? unfinished.size() > 0 : !spec.?liveMigrate.orValue(false)"
      onlyClient:  # early in 1.4 there were no retries, and so no attempt label
        <<: *client
        labels: {directvolumemigration: rsync-client}
        slot: ${item.metadata.namespace}/${item.metadata.name}
        required: true
      progress:
        kind: DirectVolumeMigrationProgress
        ownedBy: owner
      oldSourcePod: &old
        kind: Pod
        what: Rsync resource on source cluster
        cluster: source
        forEach: sourceNamespaces
        namespace: ${each}
        labels: {app: "*"}
        where: "item.metadata.labels.app in ['directvolumemigration-rsync-transfer', 'directvolumemigration-rsync-transfer-block']"
        toGo: true
      oldDestinationPod: &oldDestination
        <<: *old
        what: Rsync resource on destination cluster
        cluster: destination
        forEach: destinationNamespaces
      oldSourceService: {<<: *old, kind: Service}
      oldDestinationService: {<<: *oldDestination, kind: Service}
      oldRoute: {<<: *oldDestination, kind: Route}

    phases:
      - name: Blocked
        description: Cannot start
        when: "step == '' && blocking.size() > 0"
        since: "blocking[0].lastTransitionTime"
      - name: Pending
        description: Waiting for mig-controller
        when: "stepNow == ''"
        waitsFor: mig-controller has not started this volume migration. Check that the controller is running.
      - own: [EnsureRsyncRouteAdmitted]
        waitsOn: [route, service]
      - own: [WaitForRsyncTransferPodsRunning]
        waitsOn: [transfer]
      - own: [WaitForStunnelClientPodsRunning]
        waitsOn: [stunnel]
      - own: [WaitForRsyncClientPodsCompleted]
        waitsOn: [onlyClient, transfer]
        long: true
      - own: [RunRsyncOperations]
        waitsOn: [client, transfer]
        long: true
      - own: [WaitForStaleRsyncResourcesTerminated, WaitForRsyncResourcesTerminated]
        waitsOn: [oldSourcePod, oldDestinationPod, oldSourceService, oldDestinationService, oldRoute]
        waitsFor: All that has the label app=directvolumemigration-rsync-transfer has to go, Secrets and ConfigMaps too.

    findings:
      - {<<: *errors, message: "${each}"}
      - <<: *condition
        forEach: "blocking.filter(c, c.type != 'ReconcileFailed' && !clusterFaults.exists(f, f.echo == c.type))"
      - {<<: *condition, forEach: "blocking.filter(c, c.type == 'ReconcileFailed')", patience: default}
      - {<<: *clusterFault, forEach: "blocking.size() > 0 ? clusterFaults.filter(f, f.echo in types) : []"}
      - reason: ${each.type}
        forEach: "conditions.filter(c, c.type in ['FailedCreatingRsyncPods', 'FailedDeletingRsyncPods'])"
        message: ${each.?message.orValue('')} Look for a quota or an SCC that refuses them; only mig-controller's log says.
      # The reason and the slot make this the same finding as the pod's own.
      - reason: >-
          ${!has(each.pod.exitCode) && each.pod.?logMessage.orValue('').matches('(?i)evict|node was low|node had cond|exceeds the')
            ? 'Evicted' : 'ContainerFailed'}
        slot: ${each.home}/${each.claim}
        forEach: "copying ? lastFailures : []"
        about:
          kind: Pod
          what: Rsync client Pod on source cluster
          cluster: source
          namespace: ${each.home}
          name: ${each.pod.?podName.orValue(each.ref)}
        message: >-
          ${each.pod.?logMessage.orValue('') != '' ? each.pod.logMessage
            : has(each.pod.exitCode) ? 'rsync exited with code ' + string(each.pod.exitCode) : 'The rsync pod has failed'}
      - reason: RsyncGaveUp
        forEach: givenUp
        about:
          kind: PersistentVolumeClaim
          what: PVC on source cluster
          cluster: source
          namespace: ${each.?pvcReference.namespace.orValue('')}
          name: ${each.?pvcReference.name.orValue('')}
        message: >-
          MTC has given up on claim ${each.?pvcReference.name.orValue('')} after ${each.?currentAttempt.orValue(0)} rsync
          attempts. Its data is not migrated, whatever the MigMigration says.
