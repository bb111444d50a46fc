# Ships the log of every container on a Docker host, with the default json-file driver, to an HTTP collector.
# Run it on the host, as root, who alone may read the files. With another `data-root`, change the two paths.
#
# The files are named by a container's id. For its name too, put this in /etc/docker/daemon.json; it holds for
# containers that are created after Docker's next start:
#
#   { "log-opts": { "tag": "{{.Name}}", "max-size": "50m", "max-file": "3" } }
spool:
  dir: /var/lib/topiclog/spool
sources:
  containers:
    type: file
    paths: ["/var/lib/docker/containers/*/*-json.log"]
    format: docker
    multiline: stacktrace
    pathFields: "/var/lib/docker/containers/{container.id}/*"
    addFields: { host: "{hostname}" }
    # A JSON line names its own system. Text gets Docker's tag, which is the container's name.
    key:
      system: { fields: [system, service, app, name, attrs.tag], default: docker }
queues:
  all:
    bindings: ["#"]
    sinks:
      collector: { type: http, url: "${COLLECTOR_URL}", gzip: true }
