"""The generators of simulated series and maps, and the runs that make the bundled weights."""
