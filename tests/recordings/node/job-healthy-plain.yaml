title: A Job runs for ten seconds and completes
silent: true
