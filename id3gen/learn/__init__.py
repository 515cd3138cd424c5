"""Split criteria, growth, pruning and ensembles."""
