"""Simulated couriers and an embedded broker, so that the gateway can be seen with no set-up."""
