"""The verification harness and its board ports."""
