"""Learning to act. Every random draw is an input, and environments run side by side along an axis."""
