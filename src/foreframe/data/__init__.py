"""`Series` and `Grid`, their clock, and the options that they were read with."""
