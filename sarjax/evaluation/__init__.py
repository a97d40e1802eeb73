"""The evaluator and its reference rows."""
