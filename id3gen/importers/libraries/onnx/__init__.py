"""ONNX tree ensembles. A graph is read as data and never run."""
