# Sends every record to Grafana Loki. Query with {service_name="shop", level="error"} | json
sources:
  app: { type: file, paths: ["in/*.log"] }

queues:
  all:
    bindings: ["#"]
    sinks:
      loki:
        type: http
        format: loki
        # For Grafana Cloud: https://USER:TOKEN@logs-prod-NNN.grafana.net
        url: "${LOKI_URL:-http://127.0.0.1:3100}"
        # A Loki with several tenants also needs: headers: { X-Scope-OrgID: my-team }
        # Streams are also labelled with the key's words and the record's host.
        labels: { env: production }
