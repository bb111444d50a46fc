# One host with nginx, PostgreSQL, Redis and an app. Everything is archived as JSON, and errors are also kept apart.
# Try it with: topiclog check --config web-host.yaml
sources:
  nginx:
    type: file
    paths: [/var/log/nginx/access.log, /var/log/nginx/error.log]
    format: nginx
    defaults: { system: nginx }
    steps:
      - drop: { path: { prefix: /health } }
      - remove: [user]
      - set: { type: important }
        when: { path: { prefix: /pay/ } }
  postgres:
    type: file
    paths: ["/var/log/postgresql/*.log"]
    format: postgres
    defaults: { system: postgres }
  redis:
    type: file
    paths: [/var/log/redis/redis-server.log]
    format: redis
    defaults: { system: redis }
  # Each program's name becomes the system in its keys.
  system:
    type: file
    paths: [/var/log/syslog, /var/log/auth.log]
    format: syslog
  shop:
    type: file
    paths: ["/var/log/shop/*.log"]
    multiline: stacktrace
    defaults: { system: shop }

# This also hides ?token=… in a path or a referer, and password=… in a message.
redact: [password, token]

queues:
  archive:
    bindings: ["#"]
    sinks:
      file: { type: disk, path: "logs/{system}/{date}.log" }
  attention:
    bindings: ["*.error.*", "*.fatal.*", "*.warn.important"]
    sinks:
      file: { type: disk, path: logs/attention.log, includeKey: true }

tests:
  - source: nginx
    record: '203.0.113.9 - - [04/Mar/2026:05:06:07 +0000] "GET /shop HTTP/1.1" 502 157 "-" "curl/8.5.0"'
    queues: [archive, attention]
  - source: nginx
    record: '203.0.113.9 - - [04/Mar/2026:05:06:07 +0000] "POST /pay/7 HTTP/1.1" 402 20 "-" "curl/8.5.0"'
    queues: [archive, attention]
  - source: postgres
    record: "2026-03-04 05:06:07.123 UTC [412] LOG:  checkpoint starting: time"
    queues: [archive]
