"""What the agent is shown beside, on the same features and split."""
