"""Raw counts in place of readings in physical units."""
