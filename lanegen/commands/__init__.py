"""One module for each subcommand, imported only when it runs. Each `run` returns the exit status."""
