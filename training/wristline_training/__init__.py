"""Data sets, networks, fitting, export and evaluation."""
