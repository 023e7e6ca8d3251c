"""Runs the heavy jobs."""
