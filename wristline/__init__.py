"""Activity and energy level from wrist sensors."""
