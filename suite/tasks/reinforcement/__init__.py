"""Planning, and learning to act."""
