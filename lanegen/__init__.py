"""lanegen's command line. Every Python name in this package is private."""

__version__ = "0.2.0"
