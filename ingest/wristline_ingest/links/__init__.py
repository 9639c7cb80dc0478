"""Links move bytes from a sensor and reconnect when it goes away."""
