"""`Model`, the catalog of models, and a folder for each of them."""
