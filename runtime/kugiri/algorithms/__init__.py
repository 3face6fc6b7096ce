"""The segmentation algorithms: Python code that configures and schedules kernels."""
