# From the repository's root: docker compose --file docker/compose.yaml up --detach
name: faced

services:
  faced:
    image: faced
    # Never a registry's image of the same name.
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        ONNX_RUNTIME: ${ONNX_RUNTIME:-0}
    ports:
      # Set up TLS before you open this to a network.
      - 127.0.0.1:8080:8080
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  data:
