"""`python -m foreframe` is the `foreframe` command."""

from foreframe.cli.main import main

main()
