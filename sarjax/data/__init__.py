"""Readers, preprocessing, protocols and simulated vehicles."""
