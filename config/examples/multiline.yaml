# Keeps each stack trace in one record, and sends errors and crashes to a file of their own.
sources:
  # This knows the traces of Java, Python, Node, Go, .NET and Ruby. A trace joins the warning or error that it
  # follows. An uncaught exception is a record of its own, at error.
  apps:
    type: file
    paths: ["in/apps/*.log"]
    defaults: { system: "{fileStem}" }
    multiline: stacktrace

  # For other records of several lines, "start" matches a record's first line, and every line that does not match
  # is added to the record before it. Single quotes keep the backslashes as they are.
  slow-queries:
    type: file
    paths: [in/mysql/slow.log]
    defaults: { system: mysql }
    multiline:
      start: '^# Time: \d'
      timeout: 2s

queues:
  all:
    bindings: ["#"]
    sinks:
      file: { type: disk, path: "logs/{system}.log" }
  errors:
    bindings: ["*.error.*", "*.fatal.*"]
    sinks:
      file: { type: disk, path: logs/errors/all.log }
