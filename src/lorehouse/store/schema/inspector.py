"""The inspector's sign-ins."""
