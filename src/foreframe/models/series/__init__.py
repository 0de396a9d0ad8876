"""What all models of series share: limits, covariates and held-out windows."""
