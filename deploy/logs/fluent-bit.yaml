# Fluent Bit 3.2 or later, as a DaemonSet with the node's /var/log mounted. Load index-template.json first.
parsers:
  - name: eventwatch
    format: json

pipeline:
  inputs:
    - name: tail
      tag: eventwatch
      # POD_NAMESPACE_CONTAINER-ID.log. The ID has 64 characters; a * would also match a container eventwatch-proxy.
      path: /var/log/containers/*_*_eventwatch-????????????????????????????????????????????????????????????????.log
      multiline.parser: cri
      read_from_head: true
      db: /var/log/fluent-bit-eventwatch.db

  filters:
    # The line replaces the record. Merged into it, the line's `time` would meet the container runtime's.
    - name: parser
      match: eventwatch
      key_name: log
      parser: eventwatch
      reserve_data: false

  outputs:
    - name: es  # or opensearch
      match: eventwatch
      host: ${ELASTICSEARCH_HOST}
      port: 9200
      tls: on
      # Off by default, which accepts a trusted certificate for any other name.
      tls.verify_hostname: on
      # With a private CA, nothing is shipped until it is named here.
      # tls.ca_file: /etc/fluent-bit/ca.crt
      http_user: ${ELASTICSEARCH_USER}
      http_passwd: ${ELASTICSEARCH_PASSWORD}
      logstash_format: on
      logstash_prefix: eventwatch
      logstash_dateformat: "%Y.%m"
      suppress_type_name: on
      # A retried batch must not store a line twice.
      generate_id: on
      # With the default, `create`, a batch that was stored but answered 503 gets only 409s, and is sent for ever.
      write_operation: index
      # An answer that overflows this buffer, as after a backlog, makes a stored batch count as failed.
      buffer_size: 4M
      retry_limit: no_limits
