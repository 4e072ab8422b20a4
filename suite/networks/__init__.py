"""What the tasks of whole networks share: their weights, their data, and their form of record."""
