"""What the core's bench and its caller agree on. It is light, as the simulator imports it."""

BATCH = 64
"""The words that Python and the harness exchange at once."""
JOB, OBSERVED = "job.npz", "observed.npz"
