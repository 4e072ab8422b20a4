"""The catalogue as pytest tests, here and in a vendor's repository."""
