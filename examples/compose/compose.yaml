# Spillway with Redis for its counters and PostgreSQL for its state and ledger.
# docs/guides/deploy.md shows how to write the .env file that this needs.
name: spillway

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  spillway:
    <<: *confined
    build: ../..
    command:
      - run
      - --config=/etc/spillway/spillway.yaml
      - --data=/var/lib/spillway
      - --listen=0.0.0.0:8400
      - --admin=0.0.0.0:8401
      - --drain=60s
    stop_grace_period: 80s # --drain, and time to write the last ledger rows
    environment:
      OPENAI_API_KEY: ${OPENAI_API_KEY:?set it in .env}
      SPILLWAY_KEY: ${SPILLWAY_KEY:?set it in .env}
      SPILLWAY_SECRET_KEY: ${SPILLWAY_SECRET_KEY:?set it in .env}
      SPILLWAY_COUNTERS: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
      SPILLWAY_DATABASE: postgres://spillway:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/spillway?sslmode=disable
    ports:
      - 127.0.0.1:8400:8400 # clients; add --tls-cert and --tls-key before opening it to other machines
      - 127.0.0.1:8401:8401 # admin; keep it on loopback
    volumes:
      - ./config:/etc/spillway:ro # the folder, since a mounted file misses an editor's saves
      - spillway:/var/lib/spillway
    tmpfs: [/tmp]
    networks: [default, stores]
    healthcheck:
      # The image has no HTTP client.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/8401 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q '^HTTP/1.0 200' <&3
      interval: 5s
      start_period: 1m
    depends_on:
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}

  redis:
    <<: *confined
    image: redis:8
    user: redis
    # Settings come on standard input, which keeps the password off the command line.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        bind 0.0.0.0
        port 6379
        requirepass "$$REDISCLI_AUTH"
        save ""
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    networks: [stores]
    healthcheck:
      test: [CMD, sh, -c, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s

  postgres:
    <<: *confined
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: spillway
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    networks: [stores]
    healthcheck:
      # Over TCP, since the server that sets up a new database answers on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=spillway]
      interval: 5s
      start_period: 1m

networks:
  stores: {internal: true}

volumes:
  spillway:
  postgres:
