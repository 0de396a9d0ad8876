"""What all models of maps share: limits, and the windows that they train on."""
