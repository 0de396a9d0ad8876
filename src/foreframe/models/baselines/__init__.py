"""`last`, `mean` and `seasonal`, for series and for grids, and `advection` for grids."""
