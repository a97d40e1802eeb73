"""Defaults, protocols and scales."""
