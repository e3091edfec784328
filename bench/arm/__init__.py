"""The ARM targets against their peers, modelled: qemu traces one call, and llvm-mca costs the trace."""
