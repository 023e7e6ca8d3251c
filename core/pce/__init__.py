"""Sparse polynomial chaos expansions, with entropy regularisation."""
