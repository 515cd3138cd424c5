"""The schema, the model, its file format and the host predictor."""
