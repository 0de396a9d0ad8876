"""`swin`, the default map model: its inputs, its training and its forecasts."""
