"""Maps over time: the data, its models and its pictures."""
