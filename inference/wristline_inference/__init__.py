"""Windows in, states and minutes out. Arrays only: no I/O but loading a model."""
