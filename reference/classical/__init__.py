"""Classical machine learning. A table `x` is (rows, features), and `queries` are further rows to predict."""
