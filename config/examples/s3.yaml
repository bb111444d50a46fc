# Archives every record in S3. It needs: npm install @aws-sdk/client-s3
# Credentials come from the environment, ~/.aws or the machine's role.
sources:
  app: { type: file, paths: ["in/*.log"] }

queues:
  archive:
    bindings: ["#"]
    sinks:
      s3:
        type: s3
        bucket: "${LOG_BUCKET}"
        prefix: "logs/{date}/{system}/"
        region: "${AWS_REGION:-us-east-1}"
        # For another store, such as MinIO or SeaweedFS: endpoint: http://127.0.0.1:9000
        object: { size: 64MiB, every: 5m }
        # With these, the archive can be read back with its keys and ids.
        includeKey: true
        includeId: true
