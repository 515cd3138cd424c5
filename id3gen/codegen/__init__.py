"""From a Model to C."""
