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
      - alert: TopiclogSlowDisk
        expr: rate(topiclog_spool_sync_seconds_sum[5m]) / rate(topiclog_spool_sync_seconds_count[5m]) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A sync takes {{ $value | humanizeDuration }} on {{ $labels.instance }}"
      - alert: TopiclogSinkBehind
        expr: topiclog_oldest_age_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sink }} is {{ $value | humanizeDuration }} behind on {{ $labels.instance }}"
      # The rest are the problems that "topiclog status" and the console show, with their causes.
      - alert: TopiclogSpoolFull
        expr: topiclog_problem{kind="spoolFull"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has paused its input"
      - alert: TopiclogSpoolFilling
        expr: topiclog_problem{kind="spoolFilling"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The spool of {{ $labels.instance }} is nearly full"
      - alert: TopiclogSpoolDamaged
        expr: topiclog_problem{kind="spoolDamaged"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has set damaged bytes aside; check the disk"
      - alert: TopiclogReloadFailed
        expr: topiclog_problem{kind="reloadFailed"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} could not apply its config file"
      - alert: TopiclogDiscarding
        expr: topiclog_problem{kind="discarding"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} discards records that no queue takes"
      - alert: TopiclogInboxOverflowing
        expr: topiclog_problem{kind="inboxOverflowing"} == 1
        labels: { severity: critical }
        annotations:
          summary: "Apps on {{ $labels.instance }} are writing records to stderr, as their inbox is full"
      - alert: TopiclogSourceFailing
        expr: topiclog_problem{kind="sourceFailing"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} cannot read its input on {{ $labels.instance }}"
      - alert: TopiclogSourceGap
        expr: topiclog_problem{kind="sourceGap"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} may have missed lines on {{ $labels.instance }}"
      - alert: TopiclogSinkFailing
        expr: topiclog_problem{kind="sinkFailing"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sink }} is failing on {{ $labels.instance }}; its records are kept"
      - alert: TopiclogSinkIdle
        expr: topiclog_problem{kind=~"sinkPaused|sinkEnded|sinkRemoved"} == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Nothing is delivered to {{ $labels.sink }} on {{ $labels.instance }} ({{ $labels.kind }})"
      - alert: TopiclogDropping
        expr: topiclog_problem{kind=~"sourceDropping|sinkDropping"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }}{{ $labels.sink }} is losing records on {{ $labels.instance }}"
      - alert: TopiclogStepsFailing
        expr: topiclog_problem{kind=~"sourceStepsFailing|sinkStepsFailing"} == 1
        labels: { severity: warning }
        annotations:
          summary: "Steps fail on records of {{ $labels.source }}{{ $labels.sink }} on {{ $labels.instance }}"
      - alert: TopiclogDeadLetters
        expr: topiclog_problem{kind=~"sourceDeadLetters|sinkDeadLetters"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }}{{ $labels.sink }} holds dead letters on {{ $labels.instance }}; topiclog dead list says why"
