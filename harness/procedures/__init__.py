"""Procedures are plain C, so they are not proved. Each template has a module in `templates/`, whose
`check(trial)` compares its functions with the spec's own arithmetic."""
