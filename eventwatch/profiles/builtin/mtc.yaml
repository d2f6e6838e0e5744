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
        # Both success and failure end in Completed. The step that failed is the reason of the Failed condition.
        stepNow: "failure[?0].reason.orValue(step)"
        clusterFaults: >-
          (sourceCluster + destinationCluster).map(k, k.?status.conditions.orValue([])
            .filter(c, c.status == 'True' && c.category in ['Critical', 'Error']).map(c, {'on': k, 'is': c})).flatten()
      uid: owner.metadata.uid
      spec: "plan[?0].spec.orValue({})"
      sourceNamespaces: "spec.?namespaces.orValue([]).map(n, n.split(':')[0])"
      destinationNamespaces: "spec.?namespaces.orValue([]).map(n, n.split(':').last().value())"
      planFaults: >-
        plan[?0].status.conditions.orValue([]).filter(c, c.status == 'True' && c.category in ['Critical', 'Error'])
      hookPhase: "capture(stepNow, '^(\\\\w+)Hooks(Failed)?$')"
      hook: "spec.?hooks.orValue([]).filter(h, h.phase == hookPhase).last().orValue({})"
      hookTarget: "migHook[?0].spec.targetCluster.orValue('')"
      registries: "stepNow == 'WaitForRegistriesReady' || types.exists(t, t in ['RegistriesHealthy', 'RegistriesUnhealthy'])"
      skippedClaims: >-
        spec.?persistentVolumes.orValue([]).filter(v, v.?selection.action.orValue('') == 'skip' && has(v.?pvc.name))
          .map(v, v.pvc.?namespace.orValue('') + '/' + v.pvc.name.split(':')[0])
      workloads: >-
        ['ReplicationController', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job']
          + (spec.?liveMigrate.orValue(false) ? [] : ['VirtualMachineInstance'])
    active: "step != 'Completed'"
    failed: "errors.size() > 0 || failure.size() > 0"
    canceled: "owner.?spec.canceled.orValue(false) || 'Canceled' in types"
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
      plan:
        kind: MigPlan
        namespace: ${owner.?spec.migPlanRef.namespace.orValue(owner.metadata.namespace)}
        name: ${owner.?spec.migPlanRef.name.orValue('')}
        missing: Correct spec.migPlanRef.
      <<: &migClusters
        sourceCluster:
          kind: MigCluster
          namespace: ${spec.?srcMigClusterRef.namespace.orValue(owner.metadata.namespace)}
          name: ${spec.?srcMigClusterRef.name.orValue('')}
          missing: Create it, or correct srcMigClusterRef.
        destinationCluster:
          kind: MigCluster
          namespace: ${spec.?destMigClusterRef.namespace.orValue(owner.metadata.namespace)}
          name: ${spec.?destMigClusterRef.name.orValue('')}
          missing: Create it, or correct destMigClusterRef.
      migHook:
        kind: MigHook
        namespace: ${hook.?reference.namespace.orValue(owner.metadata.namespace)}
        name: ${hook.?reference.name.orValue('')}
        missing: Create it, or correct the plan's spec.hooks.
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
        when: "registries && plan.size() > 0"
        namespace: openshift-migration
        labels: {migration.openshift.io/migration-registry: "True", migplan: "${plan[0].metadata.uid}"}
        where: &notEvicted "item.status.?phase.orValue('') != 'Failed'"
      destinationRegistry: {<<: *registry, cluster: destination}
      sourceRegistryDeployment: &registryDeployment  # says why there is no pod
        kind: Deployment
        what: Registry Pod
        cluster: source
        when: "plan.size() > 0 && sourceRegistry.size() == 0"
        namespace: openshift-migration
        labels: {migration.openshift.io/migration-registry: "True", migplan: "${plan[0].metadata.uid}"}
        required: true
      destinationRegistryDeployment:
        <<: *registryDeployment
        cluster: destination
        when: "plan.size() > 0 && destinationRegistry.size() == 0"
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
        where: "!(item.status.?phase.orValue('') in ['Succeeded', 'Failed', 'Unknown'])"
        toGo: true
      oldDestinationStage: {<<: *oldStage, cluster: destination, forEach: destinationNamespaces}
      restic:
        kind: Pod
        what: Restic Pod
        cluster: source
        namespace: openshift-migration
        labels: {name: restic}
        where: *notEvicted
      sourceVelero: &velero
        kind: Pod
        what: Velero Pod
        cluster: source
        namespace: openshift-migration
        labels: {component: velero}
        where: *notEvicted
      destinationVelero: {<<: *velero, cluster: destination}
      sourceApplication: &application
        kind: Pod
        what: application Pod on source cluster
        cluster: source
        forEach: sourceNamespaces
        namespace: ${each}
        where: >-
          !(item.status.?phase.orValue('') in ['Succeeded', 'Failed', 'Unknown'])
          && item.metadata.?ownerReferences.orValue([]).exists(o, o.kind in workloads) && !item.spec.?volumes.orValue([])
            .exists(v, item.metadata.namespace + '/' + v.?persistentVolumeClaim.claimName.orValue('') in skippedClaims)
        toGo: true
      destinationApplication:
        <<: *application
        what: application Pod on destination cluster
        cluster: destination
        forEach: destinationNamespaces
      volumeMigration:
        kind: DirectVolumeMigration
        ownedBy: owner
      imageMigration:
        kind: DirectImageMigration
        labels: {migmigration: "${uid}"}
        required: true
      backup: &backup
        apiVersion: velero.io/v1
        kind: Backup
        what: Velero Backup
        cluster: source
        namespace: openshift-migration
        labels: {migration.openshift.io/migrated-by-migmigration: "${uid}"}
        required: true
        # Velero takes up one at a time. Until it does, the phase is absent or New.
        healthy: "item.?status.phase.orValue('New') != 'New'"
      restore: {<<: *backup, kind: Restore, what: Velero Restore, cluster: destination}
      backupCopy: {<<: *backup, cluster: destination}

    waitsOn: [sourceRegistry, destinationRegistry]
    phases:
      - name: Postponed
        description: Waiting for its turn among the plan's migrations
        when: "'Postponed' in types && blocking.size() == 0"
        long: true
      - name: Blocked
        description: Cannot start
        when: "step == '' && blocking.size() > 0"
        since: "blocking[0].lastTransitionTime"
      - name: Pending
        description: Waiting for mig-controller
        when: "stepNow == ''"
        waitsFor: mig-controller has not started this migration. Check that the controller is running.
      - own: [WaitForRegistriesReady]
        waitsOn: [sourceRegistryDeployment, destinationRegistryDeployment]
      - when: "hookPhase != ''"
        waitsOn: [sourceHook, destinationHook]
        long: true
      - own: [StagePodsCreated, StagePodsFailed, SourceStagePodsFailed]
        waitsOn: [sourceStage]
      - own: [WaitForResticReady]
        waitsOn: [restic]
      - own: [WaitForVeleroReady, EnsureCloudSecretPropagated]
        waitsOn: [sourceVelero, destinationVelero]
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
        waitsFor: The migrated workloads in ${destinationNamespaces} have to become healthy.
      - own: [EnsureMigratedDeleted]
        waitsFor: The migrated objects in ${destinationNamespaces} have to be deleted. Look for finalizers there.

    evidence:
      # A copy of what the DirectVolumeMigration reports itself; a note; and a place in a queue.
      - {reasons: [DirectVolumeMigrationBlocked, DirectVolumeMigrationFailed, StageNoOp, Postponed], ignore: true}
      # Every condition is echoed as an event. Those that block are reported from the status, which does not expire.
      - while: "conditions.exists(c, c.type == reason && c.category == 'Warn' && c.type != 'Failed')"

    findings:
      - &errors
        reason: MigrationError
        forEach: errors
        message: ${each}
        slot: ${each}
      - &blocked
        reason: ${each.type}
        forEach: blocking
        # Where the plan says why, that is reported in its place.
        when: "!(each.type == 'PlanNotReady' && planFaults.size() > 0) && each.type != 'ReconcileFailed'"
        message: ${each.?message.orValue('')}
        since: each.lastTransitionTime
        patience: 5s
      - &reconcileFailed
        reason: ReconcileFailed
        forEach: "blocking.filter(c, c.type == 'ReconcileFailed')"
        message: ${each.?message.orValue('')}
        since: each.lastTransitionTime
        patience: default
      - reason: ${each.type}
        forEach: "'PlanNotReady' in types ? planFaults : []"
        when: "!(each.type.endsWith('ClusterNotReady') && clusterFaults.size() > 0)"
        about: {kind: MigPlan, namespace: "${plan[0].metadata.namespace}", name: "${plan[0].metadata.name}"}
        message: ${each.?message.orValue('')}
      - &clusterFault
        reason: ${each.is.type}
        forEach: "blocking.size() > 0 ? clusterFaults : []"
        about: {kind: MigCluster, namespace: "${each.on.metadata.namespace}", name: "${each.on.metadata.name}"}
        message: ${each.is.?message.orValue('')}
      - reason: ImageMigrationError
        forEach: "phase == 'WaitForDirectImageMigrationToComplete' ? imageMigration : []"
        when: "each.?status.errors.orValue([]).size() > 0"
        about: {kind: DirectImageMigration, name: "${each.metadata.name}"}
        message: ${each.status.errors.join('; ')}
      - &veleroError
        reason: VeleroError
        forEach: "phase.matches('^(Initial|Stage)Backup(Created|Failed)$') ? backup : []"
        when: "has(each.?status.failureReason) || has(each.?status.validationErrors)"
        about: {apiVersion: velero.io/v1, kind: Backup, cluster: source, namespace: openshift-migration, name: "${each.metadata.name}"}
        message: ${each.status.?validationErrors.orValue([]) + [?each.status.?failureReason]}
      - <<: *veleroError
        forEach: "phase.matches('^(Stage|Final)Restore(Created|Failed)$') ? restore : []"
        about: {apiVersion: velero.io/v1, kind: Restore, cluster: destination, namespace: openshift-migration, name: "${each.metadata.name}"}

  - apiVersion: migration.openshift.io/v1alpha1
    kind: DirectVolumeMigration
    logger: directvolume
    ignoreAnnotations: *touch
    tags:
      dvm: ${owner.metadata.name}
      migMigration: ${owner.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'MigMigration')[?0].name.orValue('')}
    let:
      <<: *status
      uid: owner.metadata.uid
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
      attempts: >-
        progress.filter(p, p.?status.phase.orValue('') != 'Succeeded').map(p, {'spec': p.spec, 'failed':
          (p.?status.rsyncPodStatuses.orValue([]) + [?p.?status]).filter(s, s.?phase.orValue('') == 'Failed')})
      lastFailures: "attempts.filter(a, a.failed.size() > 0).map(a, {'spec': a.spec, 'pod': a.failed.last().value()})"
    active: "step != 'Completed'"
    failed: "errors.size() > 0 || failure.size() > 0 || exhausted"
    start: *start
    end: "(failure + conditions)[?0].lastTransitionTime.orValue('')"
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
      client:
        kind: Pod
        what: Rsync client Pod on source cluster
        cluster: source
        forEach: sourceNamespaces
        namespace: ${each}
        labels: {migration.openshift.io/rsync-attempt: "*"}
        where: *ours
        slot: >-
          ${item.metadata.namespace}/${item.metadata.labels[?'migration.openshift.io/created-for-pvc'].orValue(item.metadata.name)}
        required: "unfinished.size() > 0"
      progress:
        kind: DirectVolumeMigrationProgress
        ownedBy: owner
      destinationClaim:
        kind: PersistentVolumeClaim
        what: PVC on destination cluster
        cluster: destination
        forEach: claims
        namespace: "${each.?targetNamespace.orValue('') != '' ? each.targetNamespace : each.namespace}"
        name: "${each.?targetName.orValue('') != '' ? each.targetName : each.name}"
      oldSourcePod: &old
        kind: Pod
        what: Rsync resource on source cluster
        cluster: source
        forEach: sourceNamespaces
        namespace: ${each}
        labels: {app: directvolumemigration-rsync-transfer}
        toGo: true
      oldDestinationPod: &oldDestination
        <<: *old
        what: Rsync resource on destination cluster
        cluster: destination
        forEach: destinationNamespaces
      oldService: {<<: *oldDestination, kind: Service}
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
      - own: [DestinationPVCsCreated]
        waitsOn: [destinationClaim]
      - own: [EnsureRsyncRouteAdmitted]
        waitsOn: [route, service]
      - own: [WaitForRsyncTransferPodsRunning]
        waitsOn: [transfer]
      - own: [WaitForStunnelClientPodsRunning]
        waitsOn: [stunnel]
      - own: [RunRsyncOperations, WaitForRsyncClientPodsCompleted]
        waitsOn: [client, transfer]
        long: true
      - own: [WaitForStaleRsyncResourcesTerminated, WaitForRsyncResourcesTerminated]
        waitsOn: [oldSourcePod, oldDestinationPod, oldService, oldRoute]

    findings:
      - *errors
      - {<<: *blocked, when: "each.type != 'ReconcileFailed'"}
      - *reconcileFailed
      - *clusterFault
      - reason: ${each.type}
        forEach: "conditions.filter(c, c.type in ['FailedCreatingRsyncPods', 'FailedDeletingRsyncPods'])"
        message: ${each.?message.orValue('')} The API server's refusal is only in mig-controller's log.
      - reason: ContainerFailed  # the same finding as the pod's own, which MTC deletes within seconds
        forEach: "copying ? lastFailures : []"
        about:
          kind: Pod
          what: Rsync client Pod on source cluster
          cluster: source
          namespace: ${each.spec.?podNamespace.or(each.spec.?podRef.namespace).orValue('')}
          name: ${each.pod.?podName.or(each.spec.?podRef.name).orValue('')}
        slot: >-
          ${each.spec.?podNamespace.orValue('')}/${each.spec.?podSelector[?'migration.openshift.io/created-for-pvc'].or(each.spec.?podRef.name).orValue('')}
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
