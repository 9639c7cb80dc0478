class InferenceError(ValueError):
    """A model file, or input for it, that cannot be used. The message names the cause and the way out."""
