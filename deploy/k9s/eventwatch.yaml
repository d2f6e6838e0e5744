# Shift-W in k9s explains the row under the cursor. Copy this file to ~/.config/k9s/plugins/
# (on macOS, ~/Library/Application Support/k9s/plugins/). It needs eventwatch and less on PATH.
plugins:
  eventwatch:
    shortCut: Shift-W
    description: Why stuck
    scopes: [all]
    background: false
    command: sh
    args:
      - -c
      # The row's values are arguments, so that no name is ever read as shell code.
      - |
        export KUBECONFIG="$1" FORCE_COLOR=1 COLUMNS="$(stty size </dev/tty | cut -d ' ' -f 2)"
        kind="$4" object="$7"
        [ -n "$6" ] && kind="$4.$5.$6"
        # Only the list of containers has a pod; elsewhere k9s leaves that variable as it is written.
        case "$8" in [$]*) ;; *) kind=pod object="$8" ;; esac
        # An object that has no namespace has an empty one, or a dash.
        case "$3" in "" | -) scope=--all-namespaces ;; *) scope="--namespace=$3" ;; esac
        eventwatch explain --context="$2" "$scope" -- "$kind/$object" 2>&1 | less -R -+F
        exit 0
      - sh
      - $KUBECONFIG
      - $CONTEXT
      - $NAMESPACE
      - $RESOURCE_NAME
      - $RESOURCE_VERSION
      - $RESOURCE_GROUP
      - $NAME
      - $POD
