"""What judges fastact, for the tests and the tools: exact results, bounds and sample inputs."""
