version: 1
name: awaits
description: A Test waits on whatever it owns, for kinds that no Job leads to
owners:
  - apiVersion: example.com/v1
    kind: Test
    active: true
    objects:
      deployment: {kind: Deployment, ownedBy: owner}
      statefulSet: {kind: StatefulSet, ownedBy: owner}
      daemonSet: {kind: DaemonSet, ownedBy: owner}
      service: {kind: Service, ownedBy: owner}
      route: {kind: Route, ownedBy: owner}
      widget: {kind: Widget, ownedBy: owner}
    phases:
      - name: Waiting
        waitsOn: [deployment, statefulSet, daemonSet, service, route, widget]
        long: true
