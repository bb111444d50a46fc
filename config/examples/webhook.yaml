# Opens a PagerDuty incident for each fatal record, with one incident for each system at a time.
sources:
  app: { type: file, paths: ["in/*.log"] }

queues:
  all:
    bindings: ["#"]
    sinks:
      file: { type: disk, path: logs/all.log }
  fatal:
    bindings: ["*.fatal.*"]
    sinks:
      pagerduty:
        type: http
        url: https://events.pagerduty.com/v2/enqueue
        maxLength: 1024
        allowMentions: true # It is no chat, so the text can stay as it is.
        body:
          routing_key: "${PAGERDUTY_KEY}"
          event_action: trigger
          dedup_key: "topiclog-{system}"
          payload:
            summary: "{system}: {msg}"
            source: "{hostname}"
            severity: critical
            custom_details: "{.}"
