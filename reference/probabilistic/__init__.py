"""Models of uncertainty, and searches by chance. Every random draw is an input."""
