"""Jinja templates for all generated text."""
