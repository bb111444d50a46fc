# One on each host of a fleet: it keys the host's logs, spools them, and ships them to RabbitMQ.
# aggregator.yaml reads them from there. See docs/fleet.md.
spool:
  maxSize: 2GiB # what this host holds while the broker is down

sources:
  apps:
    type: file
    paths: ["in/*.ndjson"]
    addFields: { host: "{hostname}" }

queues:
  ship:
    bindings: ["#"]
    sinks:
      broker:
        type: amqp
        # One URL, or several with commas between them.
        url: ${AMQP_URL:-amqp://127.0.0.1:5672}
        exchange: logs
        # At most one message a second for each key, until a key fills a pack sooner.
        pack: { wait: 1s }
