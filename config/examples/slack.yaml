# Keeps every record in a file, and tells Slack of errors: a message for a system's first error,
# and one more that sums up those of the next ten minutes.
sources:
  app: { type: file, paths: ["in/*.log"] }

queues:
  all:
    bindings: ["#"]
    sinks:
      file: { type: disk, path: logs/all.log }
  oncall:
    bindings: ["*.error.*", "*.fatal.*"]
    alert: { count: 1, within: 1m, by: [system], cooldown: 10m }
    sinks:
      slack: { type: http, format: slack, url: "${SLACK_WEBHOOK_URL}" }
