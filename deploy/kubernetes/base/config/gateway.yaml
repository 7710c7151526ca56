broker:
  url: http://orion:1026
gateway:
  url: http://gateway:8082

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
