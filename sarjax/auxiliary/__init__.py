"""Trains and caches the frozen networks that guide and score the generators."""
