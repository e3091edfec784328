"""One module for each template, named as it is, with `describe(keys: Keys) -> list[Export]`."""
