# Hunchlab with PostgreSQL, behind Caddy for HTTPS. See docs/deployment.md.
name: hunchlab

services:
  hunchlab:
    build: ..
    command: [serve, --host, 0.0.0.0, --workers, "2"]
    user: ${HUNCHLAB_USER:?Set it in .env to the owner of ./workspace, as UID:GID}
    env_file: .env # Also passes on any recruiter's token.
    environment:
      HUNCHLAB_DATABASE_URL: postgresql://hunchlab@postgres/hunchlab
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      HUNCHLAB_TRUSTED_PROXIES: &front-network 172.29.71.0/24
    volumes:
      - ./workspace:/workspace
    networks: [front, back]
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    cap_drop: [ALL]
    restart: unless-stopped

  postgres:
    image: postgres:17
    # A failed statement's details would put a row's values in the log.
    command: [postgres, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: hunchlab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [back]
    healthcheck:
      # Over TCP, since the first start runs a temporary server that has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hunchlab]
      interval: 5s
      retries: 20
    restart: unless-stopped

  caddy:
    image: caddy:2
    environment:
      HUNCHLAB_DOMAIN: ${HUNCHLAB_DOMAIN:?Set it in .env to this server's name}
      HUNCHLAB_UPSTREAM: hunchlab:8000
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    networks: [front]
    restart: unless-stopped

networks:
  front:
    ipam:
      config:
        - subnet: *front-network
  back:
    internal: true

volumes:
  database:
  certificates:
