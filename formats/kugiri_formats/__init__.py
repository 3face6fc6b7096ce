"""The dictionary artifact format, shared by the builder and the runtime."""
