"""From stamps as they were written to times that are fit for resampling."""
