"""The `foreframe` command: parse, call the verbs, show."""
