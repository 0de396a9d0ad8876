"""One module for each format of maps. Each gives a lazy dataset that follows CF."""
