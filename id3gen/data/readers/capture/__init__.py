"""What a sketch printed to its serial port: for `id3gen record`, and for saved captures."""
