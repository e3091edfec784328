"""What all the functions of one target share: their module, how elements lie in memory, and contracts."""
