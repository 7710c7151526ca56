# Feeds the example from a running `pipit dev`. docs/handlers.md has the commands.
broker: {url: "http://127.0.0.1:8080"}
proxy: {url: "http://127.0.0.1:8090"}
triggers:
  - {name: overheat, type: Machine, function: overheat}
providers:
  - {name: laptop, kind: http, url: "http://127.0.0.1:9000"}
