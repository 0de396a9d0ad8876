"""Traffic4cast 2021 submissions and their scores."""
