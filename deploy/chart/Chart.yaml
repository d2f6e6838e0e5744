apiVersion: v2
name: eventwatch
description: Tells you why a Kubernetes migration, replication or backup is stuck
type: application
version: 0.2.0
appVersion: 0.2.0
