"""The least training that still learns an easy table."""

AGENT = {"updates": 60, "width": 32, "batch": 256, "environments": 64, "collect": 128, "max_purchases": 4}
TINY = {
    "agent": AGENT | {"target_rate": 0.3, "learning_rate": 0.02},
    "encoder": {"latents": 8, "channels": [8], "least_steps": 30, "epochs": 1},
}
