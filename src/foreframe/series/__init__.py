"""Sensor series: the data, its models and its pictures."""
