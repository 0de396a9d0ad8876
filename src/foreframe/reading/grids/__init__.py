"""From files, arrays and xarray objects to a `Grid`."""
