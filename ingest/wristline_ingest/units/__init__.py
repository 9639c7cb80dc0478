"""Finds a sensor's units from its signal and converts to SI."""

from wristline_ingest.units.finder import UnitFinder
from wristline_ingest.units.names import accel_scale, gyro_scale

__all__ = ["UnitFinder", "accel_scale", "gyro_scale"]
