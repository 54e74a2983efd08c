"""One module for each command. Each imports what is heavy inside its `command`, so that `--help` is instant."""
