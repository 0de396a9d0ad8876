"""The files of Traffic4cast 2021: city folders, checkpoints, submissions and scores."""
