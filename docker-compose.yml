# docker compose up -d             a worker for your tenant, its page on http://localhost:8234, and Temporal's UI on 8233
# docker compose run --rm demo     the Formula 1 chain against an emulated Fabric
name: mlvchain

x-mlvchain: &mlvchain
  build: .
  init: true

x-worker: &worker
  <<: *mlvchain
  # Longer than the worker takes to finish the calls that it has in flight.
  stop_grace_period: 50s
  healthcheck:
    test:
      - CMD
      - node
      - -e
      - fetch('http://127.0.0.1:8234/healthz').then((reply) => process.exit(+!reply.ok))
    interval: 15s
    start_period: 1m

x-environment: &environment
  TEMPORAL_ADDRESS: temporal:7233
  MLVCHAIN_UI_URL: http://localhost:8233
  MLVCHAIN_STATUS_HOST: 0.0.0.0
  MLVCHAIN_STATUS_PORT: 8234

x-temporal: &temporal
  image: temporalio/temporal:1.7.3

x-namespace-setup: &namespace-setup
  <<: *temporal
  environment:
    TEMPORAL_ADDRESS: temporal:7233

services:
  temporal:
    <<: *temporal
    command: server start-dev --ip 0.0.0.0 --db-filename /home/temporal/temporal.db
    restart: unless-stopped
    ports:
      - 127.0.0.1:7233:7233
      - 127.0.0.1:8233:8233
    volumes:
      - temporal:/home/temporal
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default, --address, "127.0.0.1:7233"]
      interval: 5s
      start_period: 1m

  # These two run once and exit. The server's own --search-attribute flag does nothing to a database that exists.
  retention:
    <<: *namespace-setup
    command: operator namespace update --namespace default --retention 720h
    depends_on:
      temporal: { condition: service_healthy }

  search-attributes:
    <<: *namespace-setup
    command: operator search-attribute create --name MlvchainChain --type Keyword --name MlvchainStatus --type Keyword
    depends_on:
      retention: { condition: service_completed_successfully }

  worker:
    <<: *worker
    restart: unless-stopped
    # The identity, and any other setting.
    env_file:
      - { path: .env, required: false }
    environment:
      <<: *environment
      MLVCHAIN_CHAINS: /chains
      MLVCHAIN_STATUS_URL: http://localhost:8234
    ports:
      - 127.0.0.1:8234:8234
    volumes:
      - ${MLVCHAIN_CHAINS:-./chains}:/chains:ro
    depends_on:
      search-attributes: { condition: service_completed_successfully }

  emulator:
    <<: *mlvchain
    profiles: [demo]
    command: emulator --host 0.0.0.0 --port 8080

  # On a task queue of its own, so that a real run never reaches the emulator, nor the demo a tenant.
  demo-worker:
    <<: *worker
    profiles: [demo]
    environment:
      <<: *environment
      MLVCHAIN_TASK_QUEUE: mlvchain-demo
      MLVCHAIN_CHAINS: /app/examples/formula-1
      FABRIC_API_URL: http://emulator:8080/v1
      POWERBI_API_URL: http://emulator:8080/v1.0/myorg
      ONELAKE_URL: http://emulator:8080/onelake
      FABRIC_ALLOW_HTTP: "true"
      FABRIC_ACCESS_TOKEN: emulated
      ONELAKE_ACCESS_TOKEN: emulated-onelake
      MLVCHAIN_STATUS_URL: http://localhost:8235
    ports:
      - 127.0.0.1:8235:8234
    depends_on:
      search-attributes: { condition: service_completed_successfully }
      emulator: { condition: service_started }

  demo:
    <<: *mlvchain
    profiles: [demo]
    command: run formula-1
    environment:
      <<: *environment
      MLVCHAIN_TASK_QUEUE: mlvchain-demo
    depends_on:
      demo-worker: { condition: service_healthy }

volumes:
  temporal:
