"""Automatic memory for coding agents.

A hook (`hook`) leaves a note and asks the background process (`daemon`) for context. `capture`
reads the notes, and stores each transcript's new lines (`transcript_reader`) in its project's
workspace (`projects`). A hook is a new process, so `hook` and what it imports need little more than
`os` and `json`, not even `typing`; and with a daemon running, it imports only `relay`.
"""
