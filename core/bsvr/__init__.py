"""Bayesian support vector regression."""
