"""The one way in and out: access, validation, redaction, commits, jobs and audit."""
