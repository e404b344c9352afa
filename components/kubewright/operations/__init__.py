"""What an operator does to a cluster between updates, from the stack's state and over SSH."""
