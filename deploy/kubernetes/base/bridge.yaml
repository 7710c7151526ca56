apiVersion: v1
kind: Service
metadata:
  name: bridge
spec:
  selector: {app.kubernetes.io/name: bridge}
  ports:
    - {name: http, port: 8083, targetPort: http}
  # The bridge subscribes before its first probe, and the broker never repeats a notification.
  publishNotReadyAddresses: true
---
# One bridge sees all of an entity's events, and so can keep them in order.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bridge
spec:
  replicas: 1
  serviceName: bridge
  podManagementPolicy: Parallel # or a pod that never gets ready blocks its own fix
  selector:
    matchLabels: {app.kubernetes.io/name: bridge}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bridge}
    spec:
      securityContext: {runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}
      containers:
        - name: bridge
          image: pipit
          args: [bridge, --config=/etc/pipit/pipit.yaml, "--listen=:8083"]
          env:
            - name: PIPIT_TOKEN
              valueFrom:
                secretKeyRef: {name: pipit, key: PIPIT_TOKEN}
          ports:
            - {name: http, containerPort: 8083}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: "1", memory: 512Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/pipit, readOnly: true}
            - {name: data, mountPath: /var/lib/pipit}
      volumes:
        - name: config
          configMap: {name: bridge}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi} # the spool takes up to 1GiB
