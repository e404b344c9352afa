"""The machine controller: what runs inside the cluster."""
