"""The hand-posture network: its images, its published variants and the default recipe."""
