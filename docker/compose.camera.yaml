# Adds a camera to compose.yaml. docs/guides/cameras.md gives the steps.
services:
  front-door:
    image: faced
    pull_policy: never
    command: [watch, "${COLLECTION:-staff}", --source, front door, --json]
    environment:
      FACED_URL: http://faced:8080
      FACED_KEY: ${CAMERA_KEY:?Create a key with the role identify}
      # MJPEG or snapshots, since the image has no ffmpeg.
      FACED_CAMERA_URL: ${CAMERA_URL:?Such as http://admin@192.0.2.7/video.mjpg}
      FACED_CAMERA_PASSWORD: ${CAMERA_PASSWORD:-}
    depends_on: [faced]
    # The image's own check is for a daemon.
    healthcheck:
      disable: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
