"""A folder of release files and images: filling, verifying and serving it. It knows nothing of clusters."""
