apiVersion: v1
kind: Service
metadata:
  name: proxy
spec:
  selector: {app.kubernetes.io/name: proxy}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: proxy
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: proxy}
    spec:
      securityContext: {runAsUser: 65532, runAsGroup: 65532}
      terminationGracePeriodSeconds: 40 # over the functions' longest timeout
      containers:
        - name: proxy
          image: pipit
          args: [proxy, --config=/etc/pipit/pipit.yaml, "--listen=:8080"]
          env:
            - name: PIPIT_TOKEN
              valueFrom:
                secretKeyRef: {name: pipit, key: PIPIT_TOKEN}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: pipit, key: REDIS_PASSWORD}
          ports:
            - {name: http, containerPort: 8080}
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
            limits: {cpu: "1", memory: 1Gi} # room for proxy.bodyMemory
          volumeMounts:
            - {name: config, mountPath: /etc/pipit, readOnly: true}
      volumes:
        - name: config
          configMap: {name: proxy}
