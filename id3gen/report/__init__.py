"""Metrics, diagnoses and views of a model."""
