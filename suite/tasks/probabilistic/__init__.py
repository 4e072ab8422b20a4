"""Models of uncertainty, and searches by chance."""
