"""The city folders of Traffic4cast 2021."""
