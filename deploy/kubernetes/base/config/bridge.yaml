broker:
  url: http://orion:1026
gateway:
  url: http://gateway:8082
bridge:
  url: http://bridge:8083
proxy:
  url: http://proxy:8080

triggers:
  - {name: machines, type: Machine, function: anomaly}
  - {name: findings, type: AnomalyResult, function: alarm}
