"""Convolutions, resampling and pooling, in the forms that XLA runs fast."""
