# Each record gets a key, system.level.type, from its own fields:
#   {"system":"core","level":50,"type":"important"}  has the key  core.error.important
# A queue takes the records that match any of its bindings, where * is one word and # is any number of
# words. Keep bindings in quotes. Relative paths start at this file's folder.
#
#   topiclog run --once app.log        routes a file
#   node app.js | topiclog run         routes a pipe
#   topiclog route core.error.common   shows where a key goes
#   topiclog check                     validates this file and runs its tests

# To follow files or listen on a port, name sources:
# sources:
#   apps: { type: file, paths: ["/var/log/apps/*.log"] }
#   web: { type: http, listen: 8080 }

queues:
  keep:
    bindings: ["core.#", "*.*.important", "*.error.*", "*.fatal.*"]
    # retain: { for: 7d }   # keeps them for "topiclog search" and "topiclog replay"
    sinks:
      file: { type: disk, path: logs/keep.log }
      # collector: { type: http, url: "https://logs.example.com/ingest" }
  print:
    bindings: ["*.info.*"]
    sinks:
      screen: { type: console }
  rest:
    sinks:
      file: { type: disk, path: logs/rest.log }

# What no binding matches goes here, so that nothing is dropped.
unrouted: rest

tests:
  - { key: core.debug.common, queues: [keep] }
  - { key: biz.debug.common, queues: [rest] }
  - { record: { system: biz, level: 30, type: important }, queues: [keep, print] }
