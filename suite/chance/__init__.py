"""What tasks with random draws share: the draws, their margins, and the closed forms that score them."""
