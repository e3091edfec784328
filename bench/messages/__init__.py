"""A polynomial's one-shot function at many lengths of message, beside its peers."""
