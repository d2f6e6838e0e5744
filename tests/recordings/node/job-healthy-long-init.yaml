title: A Job's init container works for 100 seconds, past --patience and --stall-after, and the Job completes
args: [--stall-after=60s]
silent: true
