name: emulant

x-emulant: &emulant
  build: .
  init: true
  restart: unless-stopped
  environment:
    EMULANT_DATABASE_URL: postgresql://emulant:${POSTGRES_PASSWORD:?set it in .env, as the README shows}@postgres/emulant
    EMULANT_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env, as the README shows}@redis
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *emulant
    command: [emulant, serve, --host, 0.0.0.0]
    ports:
      - ${EMULANT_PUBLISH:-8000}:8000
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, emulant, check, api]
      interval: 10s
      start_period: 60s

  worker:
    <<: *emulant
    command: [emulant, worker]
    stop_grace_period: 2m
    healthcheck:
      test: [CMD, emulant, check, worker]
      interval: 30s
      start_period: 120s

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: emulant
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as the README shows}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, emulant]
      interval: 5s
      retries: 12

  redis:
    image: redis:7-bookworm
    restart: unless-stopped
    # It holds only wake-ups, so it saves nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env, as the README shows}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env, as the README shows}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s

volumes:
  database:
