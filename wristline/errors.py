class WristlineError(ValueError):
    """A call or a setting that cannot work. The message names the cause and the way out."""
