"""From a case to a verdict: the truth, the budget that the problem allows, and the comparison."""
