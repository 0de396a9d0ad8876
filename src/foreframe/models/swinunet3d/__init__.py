"""`swinunet3d` and `swinunet3d-2021`: the published network, and its training."""
