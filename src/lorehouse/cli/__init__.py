"""The command line: a thin surface over the client. `table.py` lists the commands."""
