"""The subcommands, grouped into modules by subject."""
