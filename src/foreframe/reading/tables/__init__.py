"""A file or frame as people have it, turned into typed columns and a time axis."""
