"""Run kernels: engine selection, threads, marshalling and the ahead-of-time build."""
