"""The daemon: sensors in, MQTT out."""
