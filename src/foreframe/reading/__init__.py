"""From files, data frames and arrays to `Series` and `Grid`."""
