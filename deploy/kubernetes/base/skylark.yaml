# Skylark's Redis and Elect, on each node that has the label pipit-skylark=true.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-redis
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: node-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: node-redis}
    spec:
      nodeSelector: {pipit-skylark: "true"}
      securityContext: {runAsUser: 999, runAsGroup: 1000}
      containers:
        - name: redis
          image: redis:7.4.7-alpine
          args:
            - sh
            - -c
            - >- # :? because Redis takes an empty password for none
              exec redis-server --requirepass "${REDISCLI_AUTH:?}" --save ""
              --maxmemory 512mb --maxmemory-policy volatile-ttl
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: pipit, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379, hostPort: 6379} # a Skylark key names the node's address
          readinessProbe:
            exec:
              command: [redis-cli, -e, ping]
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe: # not a ping, which fails while Redis loads
            tcpSocket: {port: redis}
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 768Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: elect
spec:
  selector: {app.kubernetes.io/name: elect}
  ports:
    - {name: http, port: 8081, targetPort: http}
  internalTrafficPolicy: Local # an election starts from the caller's node
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: elect
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: elect}
  template:
    metadata:
      labels: {app.kubernetes.io/name: elect}
    spec:
      nodeSelector: {pipit-skylark: "true"}
      serviceAccountName: elect
      securityContext: {runAsUser: 65532, runAsGroup: 65532}
      containers:
        - name: elect
          image: pipit
          args:
            - elect
            - --kubernetes
            - --selector=pipit-skylark=true
            - --service-account=/var/run/pipit
            - --node=$(NODE_NAME)
            - --peer-port=8081
            - --proxy=http://proxy:8080
            - --listen=:8081
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: PIPIT_TOKEN
              valueFrom:
                secretKeyRef: {name: pipit, key: PIPIT_TOKEN}
          ports:
            - {name: http, containerPort: 8081, hostPort: 8081} # the other nodes ask for its round trips
          readinessProbe: # not /readyz: no other pod may stand in, and a 503 is quicker than a dropped packet
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 20m, memory: 32Mi}
            limits: {cpu: 500m, memory: 256Mi}
          volumeMounts:
            - {name: account, mountPath: /var/run/pipit, readOnly: true}
      volumes:
        - name: account # no pod gets an API token unless it asks
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
