"""Learning centres, by which a model tells usual input from strange. It needs only NumPy."""
