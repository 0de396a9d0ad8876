"""From records with a time and a place to maps over time."""
