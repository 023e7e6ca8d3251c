"""Numerics: arrays in, values out. No HTTP, database, clock or settings."""
