"""Importers that turn public data sets into labelled recordings."""
