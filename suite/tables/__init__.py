"""What the tasks of classical machine learning share: their inputs, kinds of stress, and form of record."""
