"""Makes a folder a crate or a Go module as well: safe functions around those that the header dispatches."""
