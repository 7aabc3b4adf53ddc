"""The front ends that run in the user's own process: `trace()`, and the IPython extension."""
