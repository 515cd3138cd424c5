"""Users' files and arrays, read into a Dataset."""
