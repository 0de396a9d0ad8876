"""Backtests of series and grids, and their report."""
