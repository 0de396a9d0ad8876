"""What covariates, dates and other series do to a series, found without any training."""
