"""Held-out scores, cross-validation, tuning and fitting a budget."""
