"""Comparing two environments or two stored runs, cell by cell."""
