# One edge box. docs/sites.md says how to run it.
name: pipit

x-service: &service
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # which rotates, unlike the default

x-pipit: &pipit
  <<: *service
  build: {context: ../.., dockerfile: deploy/Dockerfile, target: pipit}
  environment:
    PIPIT_TOKEN: ${PIPIT_TOKEN:?run deploy/secrets.sh deploy/compose}
  configs:
    - {source: pipit, target: /etc/pipit/pipit.yaml}
  stop_grace_period: 40s # over a call's default timeout
  cpus: 1
  mem_limit: 512m

x-function: &function
  <<: *service
  depends_on:
    orion: {condition: service_healthy}
    redis: {condition: service_healthy}
  stop_grace_period: 40s
  cpus: 1
  mem_limit: 256m

x-function-environment: &function-environment
  PIPIT_BROKER_URL: http://orion:1026
  PIPIT_STATE_REDIS: redis://:${REDIS_PASSWORD:?run deploy/secrets.sh deploy/compose}@redis:6379

# Each service depends on the next along a sample's way, so a stop drains them in that order.
services:
  gateway:
    <<: *pipit
    command: [gateway, --config=/etc/pipit/pipit.yaml, "--listen=:8082"]
    ports: ["127.0.0.1:8082:8082"]
    volumes: ["gateway:/var/lib/pipit"]
    depends_on: [bridge]

  bridge:
    <<: *pipit
    command: [bridge, --config=/etc/pipit/pipit.yaml, "--listen=:8083"]
    ports: ["127.0.0.1:8083:8083"]
    volumes: ["bridge:/var/lib/pipit"]
    depends_on: [proxy]

  proxy:
    <<: *pipit
    mem_limit: 1g # room for proxy.bodyMemory
    command: [proxy, --config=/etc/pipit/pipit.yaml, "--listen=:8080"]
    ports: ["127.0.0.1:8080:8080"]
    depends_on: [anomaly, alarm]

  anomaly:
    <<: *function
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: function, args: {FUNCTION: anomaly}}
    environment:
      <<: *function-environment
      PIPIT_ANOMALY_MODEL: ${PIPIT_ANOMALY_MODEL:-} # such as /models/pump.onnx; empty for the built-in one
    volumes: ["./models:/models:ro"]

  alarm:
    <<: *function
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: function, args: {FUNCTION: alarm}}
    environment: *function-environment

  orion:
    <<: *service
    image: fiware/orion-ld:1.7.0
    platform: linux/amd64 # it is built for no other
    command: [-mongocOnly, -dbhost, "mongo:27017", -disableFileLog]
    user: "65532:65532"
    tmpfs: [/tmp]
    ports: ["127.0.0.1:1026:1026"] # it checks no credentials
    networks: [default, mongo]
    depends_on:
      mongo: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:1026/version"]
      interval: 5s
      start_period: 3m # offline, it first waits in vain for the core context
    cpus: 1
    mem_limit: 1g

  mongo:
    <<: *service
    image: mongo:7.0.37
    command: [mongod, --bind_ip_all, --quiet, --wiredTigerCacheSizeGB=0.25]
    user: "999:999"
    tmpfs: [/tmp, /data/configdb]
    volumes: ["mongo:/data/db"]
    # It has no password, which Orion-LD would log. Nothing else is on its network.
    networks: [mongo]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/27017"] # mongosh would start Node.js each time
      interval: 5s
      start_period: 3m
    stop_grace_period: 1m
    cpus: 1
    mem_limit: 1g

  redis:
    <<: *service
    image: redis:7.4.7-alpine
    command:
      - sh
      - -c
      - >-
        exec redis-server --requirepass "$${REDISCLI_AUTH:?}" --dir /data
        --appendonly yes --appendfsync always --save ""
        --maxmemory 256mb --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/secrets.sh deploy/compose}
    user: "999:1000"
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 3m
    cpus: 1
    mem_limit: 640m # rewriting its log can double its memory

  history:
    <<: *service
    profiles: [history]
    image: &quantumleap orchestracities/quantumleap:1.0.0 # for its sh and curl
    platform: linux/amd64
    entrypoint: [sh, /history/subscribe.sh, "http://orion:1026", /history/subscription.json]
    user: "65532:65532"
    volumes: ["./history:/history:ro"]
    depends_on:
      orion: {condition: service_healthy}
      quantumleap: {condition: service_healthy}
    cpus: 0.25
    mem_limit: 32m

  quantumleap:
    <<: *service
    profiles: [history]
    image: *quantumleap
    platform: linux/amd64
    environment: {CRATE_HOST: crate, CRATE_PORT: "4200", LOGLEVEL: ERROR}
    user: "65532:65532"
    tmpfs: [/tmp]
    ports: ["127.0.0.1:8668:8668"] # it checks no credentials
    networks: [default, crate]
    depends_on:
      crate: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:8668/version"]
      interval: 5s
      start_period: 1m
    cpus: 1
    mem_limit: 512m

  crate:
    <<: *service
    profiles: [history]
    image: crate:5.8.7
    command: [crate, -Cdiscovery.type=single-node, -Cauth.host_based.enabled=false]
    environment: {CRATE_HEAP_SIZE: 1g}
    # Its entry point starts as root to take over /data, and then becomes user 1000.
    cap_add: [CHOWN, DAC_OVERRIDE, SETGID, SETUID, SYS_CHROOT]
    read_only: false
    volumes: ["crate:/data"]
    networks: [crate]
    healthcheck:
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:4200/"]
      interval: 5s
      start_period: 3m
    stop_grace_period: 1m
    cpus: 1
    mem_limit: 2g

configs:
  pipit: {file: ./pipit.yaml}

networks:
  mongo: {internal: true}
  crate: {internal: true}

volumes:
  gateway:
  bridge:
  mongo:
  redis:
  crate:
