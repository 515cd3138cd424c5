"""Training a model that flags strange input: an anomaly model, or a classifier with unknown."""
