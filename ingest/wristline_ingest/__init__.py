"""Bytes and files in, 25 Hz windows out."""
