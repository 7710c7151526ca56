# pipit build scheduler-proxy --platform openfaas --out OUT && cd OUT && faas-cli up
version: "1.0"
provider: {name: openfaas, gateway: "http://127.0.0.1:8080"}
functions:
  scheduler-proxy:
    lang: pipit-go
    handler: .
    image: ${OPENFAAS_PREFIX:-local}/pipit-scheduler-proxy:latest # OPENFAAS_PREFIX is your registry
    readonly_root_filesystem: true
    requests: {cpu: 100m, memory: 32Mi}
    limits: {memory: 1Gi} # room for the bodies that it holds
    environment:
      PIPIT_TIMEOUT: 10m # each function's own timeout is the one that strikes
      PIPIT_CONFIG_YAML: |
        providers:
          - {name: cluster, kind: openfaas, url: "http://gateway.openfaas:8080"}
        functions:
          - {name: anomaly, idempotent: true}
          - {name: alarm, idempotent: true}
