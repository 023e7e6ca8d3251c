"""The default surrogate: several models, weighted by their held-out error."""
