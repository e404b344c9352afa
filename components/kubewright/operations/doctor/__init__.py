"""Checks, from the operator's side, that vCenter can take what a plan asks for. It changes nothing."""
