"""Models trained by other libraries, converted to a Model."""
