class TrainingError(ValueError):
    """Data or settings that cannot be trained on. The message names the cause and the way out."""
