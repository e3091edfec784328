"""`lanegen tune`: changes one decision at a time, and keeps those that are faster and pass the check."""
