"""One module for each template, named as it is, with `check(trial: Trial) -> None`."""
