"""Event models: the windows that they learn from, the tuning of the trigger, and their scores."""
