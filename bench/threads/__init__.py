"""What a second thread gains, in the crate and in the Go module."""
