"""Home Assistant's MQTT device discovery: a device for each wearer."""

from typing import Any

from wristline import messages
from wristline.gateway.config import Config, WristSettings
from wristline.mqtt import Outgoing


def discovery(config: Config, wrist: WristSettings, activities: tuple[str, ...]) -> Outgoing:
    device, prefix = f"wristline_{wrist.wearer}", config.mqtt.prefix
    measured = {"state_class": "measurement"}
    sensors: dict[str, dict[str, Any]] = {
        "activity": {"name": "Activity", "device_class": "enum", "options": activities},
        "energy_level": {"name": "Energy level", **measured},
        "met": {"name": "Intensity", "unit_of_measurement": "MET", **measured},
        "cadence": {"name": "Cadence", "unit_of_measurement": "steps/min", **measured},
    }
    payload = {
        "dev": {"ids": [device], "name": f"Wrist {wrist.wearer}"},
        "o": {"name": "wristline"},
        "state_topic": messages.wearer_topic(prefix, wrist.wearer, "state"),
        "availability_mode": "all",
        "availability": [
            {"topic": messages.gateway_topic(prefix, config.gateway.id, "status")},
            {"topic": messages.wearer_topic(prefix, wrist.wearer, "availability")},
        ],
        "cmps": {
            key: {
                "p": "sensor",
                "unique_id": f"{device}_{key}",
                "value_template": f"{{{{ value_json.{key} }}}}",
            }
            | description
            for key, description in sensors.items()
        },
    }
    return removal(config, wrist)._replace(payload=messages.encode(payload))


def removal(config: Config, wrist: WristSettings) -> Outgoing:
    # Retained, so that Home Assistant finds the device again after its own restart.
    return Outgoing(f"{config.home_assistant.prefix}/device/wristline_{wrist.wearer}/config", b"", 1, True)
