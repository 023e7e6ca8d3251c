"""Drives a solver through a study, and loses no finished result on the way."""
