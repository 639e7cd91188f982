x-lorehouse: &lorehouse
  build: .
  restart: unless-stopped
  environment:
    LOREHOUSE_DB: postgresql://lorehouse@database/lorehouse
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  depends_on:
    database:
      condition: service_healthy

services:
  server:
    <<: *lorehouse
    ports: ["127.0.0.1:7437:7437"]

  worker:
    <<: *lorehouse
    command: ["lorehouse", "worker"]

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: lorehouse
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "lorehouse"]
      interval: 2s
      retries: 30
    volumes: ["database:/var/lib/postgresql/data"]

volumes:
  database:
