"""One module for each sensor protocol. Decoders do no I/O: bytes in, samples and dialogue steps out."""
