"""`refbench conventions`: which variant each framework computes by default, and how to make one match another."""
