"""The release number, apart from all else so that anything may import it for free."""

__version__ = "0.1.0"
