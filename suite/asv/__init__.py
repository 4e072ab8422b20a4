"""Tracks time, error and quality from commit to commit with asv."""
