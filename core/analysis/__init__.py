"""Statistics of an output, computed on its surrogate."""
