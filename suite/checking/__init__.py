"""`refbench.check` and `refbench explain`: judging one function in this process, and saying what is wrong."""
