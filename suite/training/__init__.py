"""Training a network on real data until it is good, which `refbench train` does."""
