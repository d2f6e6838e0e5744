# Filebeat 8.12 or later, as a DaemonSet with the node's /var/log mounted. Load index-template.json first.
filebeat.inputs:
  - type: filestream
    id: eventwatch
    # POD_NAMESPACE_CONTAINER-ID.log. The ID has 64 characters; a * would also match a container eventwatch-proxy.
    paths: ["/var/log/containers/*_*_eventwatch-????????????????????????????????????????????????????????????????.log"]
    prospector.scanner.symlinks: true
    # By default a file is not read until it holds 1024 bytes, and a quiet daemon's first finding can be shorter.
    prospector.scanner.fingerprint: {enabled: true, length: 64}
    file_identity.fingerprint: ~
    parsers:
      - container: {stream: all}
      # At the root, which is safe in an index of its own. In a shared index, set `target: eventwatch`.
      - ndjson: {target: "", add_error_key: true}
    index: "eventwatch-%{+yyyy.MM}"

setup.template.enabled: false
setup.ilm.enabled: false

output.elasticsearch:
  hosts: ["${ELASTICSEARCH_URL}"]
  api_key: "${ELASTICSEARCH_API_KEY}"
