# Two replicas on one PostgreSQL. Untested: this file has never been run. See docs/ledger.md.
name: fraudsieve

x-replica: &replica
  build: .
  init: true
  restart: unless-stopped
  # A model directory is readable by its owner only.
  user: ${MODEL_OWNER:?set MODEL_OWNER to the uid that owns MODEL_DIR}
  command:
    - serve
    - /model
    - --host=0.0.0.0
    - --store=postgresql://fraudsieve@postgres/fraudsieve
  environment:
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a new password}
    FRAUDSIEVE_API_KEY: ${FRAUDSIEVE_API_KEY:?set FRAUDSIEVE_API_KEY to a long random key}
    # Each replica must make the same token of a card number as training did.
    FRAUDSIEVE_SECRET: ${FRAUDSIEVE_SECRET:?set FRAUDSIEVE_SECRET to the secret used in training}
  volumes:
    - type: bind
      source: ${MODEL_DIR:?set MODEL_DIR to the folder that train wrote}
      target: /model
      read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres:
      condition: service_healthy

services:
  first:
    <<: *replica
    ports: ["127.0.0.1:8000:8000"]

  second:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: fraudsieve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a new password}
    volumes: ["ledger:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, as the server that makes a new database listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fraudsieve]
      interval: 2s
      retries: 30

volumes:
  ledger:
