apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/name: gateway}
  ports:
    - {name: http, port: 8082, targetPort: http}
---
# A machine's entity must have one writer. A StatefulSet starts no second pod until the first
# is known to be gone; a Deployment does, when a node is cut off or drained.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gateway
spec:
  replicas: 1
  serviceName: gateway
  podManagementPolicy: Parallel # or a pod that never gets ready blocks its own fix
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gateway}
    spec:
      securityContext: {runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}
      containers:
        - name: gateway
          image: pipit
          args: [gateway, --config=/etc/pipit/pipit.yaml, "--listen=:8082"]
          env:
            - name: PIPIT_TOKEN
              valueFrom:
                secretKeyRef: {name: pipit, key: PIPIT_TOKEN}
          ports:
            - {name: http, containerPort: 8082}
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
          configMap: {name: gateway}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi} # the spool takes up to 1GiB
