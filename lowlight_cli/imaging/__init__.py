"""Files to arrays plus metadata, and back. Knows nothing of torch."""
