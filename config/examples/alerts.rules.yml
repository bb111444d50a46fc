# Prometheus alert rules for topiclog. Name this file under rule_files, and scrape admin.listen as the job "topiclog".
groups:
  - name: topiclog
    rules:
      - alert: TopiclogDown
        expr: up{job="topiclog"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: TopiclogSpoolFull
        expr: topiclog_spool_full == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has paused its input; topiclog status says why"
      - alert: TopiclogSpoolFilling
        expr: topiclog_spool_bytes / topiclog_spool_max_bytes > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full"
      - alert: TopiclogSpoolDamaged
        expr: topiclog_spool_damaged_files > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has set damaged bytes aside; check the disk"
      - alert: TopiclogSlowDisk
        expr: rate(topiclog_spool_sync_seconds_sum[5m]) / rate(topiclog_spool_sync_seconds_count[5m]) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A sync takes {{ $value | humanizeDuration }} on {{ $labels.instance }}"
      - alert: TopiclogSinkFailing
        expr: topiclog_sink_failing == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sink }} is failing on {{ $labels.instance }}; its records are kept"
      - alert: TopiclogSinkBehind
        expr: topiclog_oldest_age_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sink }} is {{ $value | humanizeDuration }} behind on {{ $labels.instance }}"
      - alert: TopiclogDeadLetters
        expr: topiclog_dead_letters > 0 or topiclog_oversized_records > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} holds dead letters; topiclog dead list says why"
      # Sampling and purging are no sign of trouble, so they are left out.
      - alert: TopiclogDropping
        expr: increase(topiclog_dropped_total{reason=~"ttl|overflow|damaged"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sink }} is losing records ({{ $labels.reason }}) on {{ $labels.instance }}"
      - alert: TopiclogSourceGap
        expr: increase(topiclog_source_gaps_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} may have missed lines on {{ $labels.instance }}; topiclog status says where"
      - alert: TopiclogInboxOverflowing
        expr: increase(topiclog_inbox_overflowed_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "Apps on {{ $labels.instance }} are writing records to stderr, as their inbox is full"
