# Run ./make-secrets.sh, then `docker compose up -d` for the broker and the collector.
# Add `--profile gateway` for a gateway on this machine too. See docs/deploy.md.
name: wristline

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {options: {max-size: 10m}}

x-wristline: &wristline
  <<: *confined
  build: {context: .., dockerfile: deploy/Containerfile}
  stop_grace_period: 15s

services:
  broker:
    <<: *confined
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    entrypoint: [sh, /mosquitto/config/start.sh]
    ports:
      - 127.0.0.1:1883:1883
      # - 8883:8883
    volumes:
      - ./mosquitto:/mosquitto/config:ro
      - ./secrets/mqtt:/mosquitto/logins:ro
      # - ./secrets/tls:/mosquitto/tls:ro
      - broker:/mosquitto/data

  collector:
    <<: *wristline
    command: [collect, --http, "0.0.0.0:8080", --http-token-file, /run/secrets/page-token]
    depends_on: [broker]
    environment:
      WRISTLINE_MQTT_URL: mqtt://broker:1883
      WRISTLINE_MQTT_USERNAME: collector
      WRISTLINE_MQTT_PASSWORD_FILE: /run/secrets/collector
    secrets: [collector, page-token]
    ports: [127.0.0.1:8081:8080]
    volumes: [collector:/var/lib/wristline]

  gateway:
    <<: *wristline
    profiles: [gateway]
    depends_on: [broker, collector]
    environment:
      WRISTLINE_MQTT_URL: mqtt://broker:1883
      WRISTLINE_MQTT_USERNAME: depot-1
      WRISTLINE_MQTT_PASSWORD_FILE: /run/secrets/depot-1
    secrets: [depot-1]
    group_add: ["${DIALOUT_GID:-20}", "${BLUETOOTH_GID:-65534}"]
    # The host's /dev shows ports that are plugged in later; these rules open only ttyACM and ttyUSB.
    device_cgroup_rules: ["c 166:* rw", "c 188:* rw"]
    volumes:
      - ./wristline.toml:/etc/wristline/wristline.toml:ro
      - /dev:/dev
      - /run/dbus:/run/dbus:ro
      - gateway:/var/lib/wristline

secrets:
  collector: {file: secrets/mqtt/collector}
  depot-1: {file: secrets/mqtt/depot-1}
  page-token: {file: secrets/page-token}

volumes:
  broker:
  collector:
  gateway:
