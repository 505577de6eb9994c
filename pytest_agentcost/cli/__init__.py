"""The `agentcost` command. Each subcommand is a module with a `run`, imported only when chosen."""
