"""Whole networks on images, compared at every step of training."""
