# Matins on PostgreSQL, for one machine. docs/deployment.md says how to start it.
name: matins

x-unprivileged: &unprivileged
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  logging:
    driver: local

x-service: &service
  <<: *unprivileged
  restart: unless-stopped

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-database-password: &database-password ${POSTGRES_PASSWORD:?Run deploy/compose/init.sh to make one}

x-temporal: &temporal
  TEMPORAL_ADDRESS: temporal:7233
  TEMPORAL_NAMESPACE: matins

services:
  postgres:
    <<: *service
    image: postgres:16.13-bookworm
    user: postgres
    shm_size: 256m
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    volumes:
      - database:/var/lib/postgresql/data
      - ./deploy/compose/visibility.sql:/docker-entrypoint-initdb.d/visibility.sql:ro
    networks: [database]
    healthcheck:
      <<: *health
      # Over TCP, which the server that runs the first start's scripts does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]

  schema:
    <<: *unprivileged
    image: temporalio/admin-tools:1.31.2
    user: 1000:1000
    entrypoint: [sh, /schema.sh]
    command: []
    environment:
      SQL_PASSWORD: *database-password
    volumes:
      - ./deploy/compose/schema.sh:/schema.sh:ro
    networks: [database]
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    <<: *service
    image: temporalio/server:1.31.2
    user: 1000:1000
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      # Fixed for good by the first start.
      NUM_HISTORY_SHARDS: 16
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/matins.yaml
      LOG_LEVEL: warn
    volumes:
      - ./deploy/compose/temporal.yaml:/etc/temporal/matins.yaml:ro
    networks:
      database:
      operator:
      workers:
        # A worker looks up what to close to its stages when it starts, so this must outlast the container.
        ipv4_address: ${WORKERS_NET:-172.29.86}.2
    depends_on:
      schema: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, '7233']

  namespace:
    <<: *unprivileged
    build: { context: ., target: matins }
    command: [setup]
    # Temporal's port opens a moment before it answers.
    restart: on-failure:5
    environment: *temporal
    networks: [operator]
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    <<: *service
    image: temporalio/ui:2.49.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: matins
      # It has no sign-in, and whoever can start a workflow can run a command.
      TEMPORAL_DISABLE_WRITE_ACTIONS: 'true'
    ports: ['127.0.0.1:${UI_PORT:-8233}:8080']
    networks: [operator]
    depends_on:
      namespace: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:8080/']

  worker:
    <<: *service
    build: { context: ., target: worker }
    command: [worker, --health-port, '8601']
    init: true
    deploy:
      replicas: ${WORKERS:-1}
    env_file: [deploy/compose/worker.env]
    environment:
      <<: *temporal
      MATINS_SECRETS_DIR: /run/secrets
      # By these two names Docker Desktop leads to the machine's loopback, and so to the Web UI.
      MATINS_SANDBOX_BLOCKED_HOSTS: ${WORKERS_NET:-172.29.86}.1 host.docker.internal gateway.docker.internal ${BLOCKED_HOSTS:-}
    # A stage's sandbox makes namespaces, mounts in them, and mounts a /proc. Docker's defaults forbid one each.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    # Without it, stages reach the network through an HTTP proxy only.
    devices: [/dev/net/tun]
    volumes:
      - homes:/var/lib/matins
      - ./deploy/compose/secrets:/run/secrets:ro
    networks: [workers]
    depends_on:
      namespace: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, 'http://127.0.0.1:8601/healthz']

  dashboard:
    <<: *service
    build: { context: ., target: matins }
    command: [serve, --host, 0.0.0.0]
    init: true
    environment:
      <<: *temporal
      MATINS_TOKEN: ${MATINS_TOKEN:?Run deploy/compose/init.sh to make one}
      MATINS_WEBHOOK_SECRET: ${MATINS_WEBHOOK_SECRET:?Run deploy/compose/init.sh to make one}
      MATINS_ALLOWED_HOSTS: ${MATINS_ALLOWED_HOSTS:-}
      MATINS_TEMPORAL_UI: http://127.0.0.1:${UI_PORT:-8233}
    ports: ['127.0.0.1:${DASHBOARD_PORT:-8600}:8600']
    networks: [operator]
    depends_on:
      namespace: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8600/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]

# Workers share a network with Temporal alone, and the sandbox closes that one address to stages.
networks:
  database:
    internal: true
  operator:
  workers:
    ipam:
      config:
        - subnet: ${WORKERS_NET:-172.29.86}.0/24
          gateway: ${WORKERS_NET:-172.29.86}.1
          ip_range: ${WORKERS_NET:-172.29.86}.128/25

volumes:
  database:
  homes:
