"""The `wristline` command: one module a subcommand."""
