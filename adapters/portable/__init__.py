"""Algorithms that frameworks lack, written once over an array namespace `xp`.

Each public function is the entry for the task of its name, and modules that begin with an underscore hold shared parts.
Shapes never depend on values, so everything compiles. Classes are numbered from 0 to `classes` - 1.
"""
