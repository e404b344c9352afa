"""The stand-in for the command plugin: `remote.Command` over real SSH, and `local.Command`."""
