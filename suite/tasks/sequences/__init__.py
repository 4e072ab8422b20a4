"""Whole networks on series and text, compared at every step of training."""
