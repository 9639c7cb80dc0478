"""Files of any kind in, tables out. Nothing here knows what a column means."""
