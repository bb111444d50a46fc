# A Kubernetes DaemonSet that ships every container's log to an HTTP collector. Build an image from the file
# that `npm pack` makes in a clone,
#
#   FROM node:22-slim
#   COPY topiclog-*.tgz /tmp/topiclog.tgz
#   RUN npm install --global /tmp/topiclog.tgz
#
# then set `image` and COLLECTOR_URL below. An edit to the ConfigMap is applied without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: topiclog
data:
  topiclog.yaml: |
    spool:
      dir: /var/lib/topiclog/spool
      maxSize: 2GiB
    sources:
      containers:
        type: file
        paths: ["/var/log/pods/*/*/*.log"]
        # This pod alone. Without it, each message about a failing sink would be one more record for that sink.
        exclude: ["/var/log/pods/${POD_NAMESPACE}_${POD_NAME}_*/**"]
        # For containerd and CRI-O. On nodes that run Docker, write docker.
        format: cri
        pathFields: "/var/log/pods/{k8s.namespace}_{k8s.pod}_{k8s.uid}/{k8s.container}/*"
        addFields: { node: "${NODE_NAME}" }
        # Keys are <container>.<level>.<type>.
        key:
          system: { fields: [k8s.container] }
    queues:
      all:
        bindings: ["#"]
        sinks:
          collector: { type: http, url: "${COLLECTOR_URL}", gzip: true }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: topiclog
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: topiclog }
  template:
    metadata:
      labels: { app.kubernetes.io/name: topiclog }
    spec:
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      containers:
        - name: topiclog
          image: registry.example.com/topiclog:0.1.0
          command: [topiclog, run, -c, /etc/topiclog/topiclog.yaml]
          env:
            - name: COLLECTOR_URL
              value: http://collector.logging.svc:8080/logs
            - name: NODE_NAME
              valueFrom:
                fieldRef: { fieldPath: spec.nodeName }
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          # The limit leaves room for listeners under load too: see "Memory" in docs/network-sources.md.
          resources:
            requests: { cpu: 100m, memory: 192Mi }
            limits: { memory: 384Mi }
          securityContext:
            # The containers' log files belong to root.
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            # The whole folder: a mount with subPath never sees an update.
            - { name: config, mountPath: /etc/topiclog, readOnly: true }
            # This folder and not /var/log: on some nodes it is a link to another disk, which the mount follows.
            - { name: logs, mountPath: /var/log/pods, readOnly: true }
            # On nodes that run Docker the logs are links into its data-root. Mount that too, here and under
            # `volumes`. topiclog names any link that it cannot follow.
            # - { name: docker, mountPath: /var/lib/docker/containers, readOnly: true }
            - { name: spool, mountPath: /var/lib/topiclog }
      volumes:
        - name: config
          configMap: { name: topiclog }
        - name: logs
          hostPath: { path: /var/log/pods }
        # - name: docker
        #   hostPath: { path: /var/lib/docker/containers }
        # On the node, so that the backlog and the files' positions outlive the pod.
        - name: spool
          hostPath: { path: /var/lib/topiclog, type: DirectoryOrCreate }
