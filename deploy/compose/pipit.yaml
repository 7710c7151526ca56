broker:
  url: http://orion:1026
gateway:
  url: http://gateway:8082
bridge:
  url: http://bridge:8083
proxy:
  url: http://proxy:8080

# The casting line that the built-in model knows. Put your own machine in its place.
machines:
  - entity: urn:ngsi-ld:Machine:caster-1
    type: Machine
    endpoint: opc.tcp://plc.example:4840
    window: 10
    sensors:
      - {node: "ns=2;s=CastingSpeed", attribute: castingSpeed, sampling: 50ms}
      - {node: "ns=2;s=MetalTemperature", attribute: metalTemperature, sampling: 50ms, unit: KEL}
      - {node: "ns=2;s=WaterTemperature", attribute: waterTemperature, sampling: 50ms, unit: KEL}
      - {node: "ns=2;s=WaterFlow", attribute: waterFlow, sampling: 50ms}

triggers:
  - {name: machines, type: Machine, function: anomaly}
  - {name: findings, type: AnomalyResult, function: alarm}

providers:
  # Each function is the Compose service of its name.
  - {name: box, kind: http, url: "http://{function}:8080"}

functions:
  - {name: anomaly, idempotent: true, timeout: 5s}
  - {name: alarm, idempotent: true, timeout: 5s}
