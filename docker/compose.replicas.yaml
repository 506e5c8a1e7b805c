# Two replicas on one PostgreSQL, behind a load balancer (see docs/guides/replicas.md). From the
# repository's root, with FACED_ADMIN_KEY and POSTGRES_PASSWORD set:
#     docker compose --file docker/compose.replicas.yaml up --detach
name: faced-replicas

x-replica: &replica
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    FACED_ADMIN_KEY: ${FACED_ADMIN_KEY:?choose a long random admin key}
    FACED_DATABASE: postgres://faced@postgres/faced
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  depends_on:
    postgres:
      condition: service_healthy
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: faced
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # By TCP, which stays closed while the image sets a new database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=faced]
      interval: 2s
      retries: 60
    restart: unless-stopped

  replica-1: *replica
  replica-2: *replica

  balancer:
    image: docker.io/library/haproxy:3.0
    ports:
      # Set up TLS before you open this to a network.
      - 127.0.0.1:8080:8080
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on: [replica-1, replica-2]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  database:
