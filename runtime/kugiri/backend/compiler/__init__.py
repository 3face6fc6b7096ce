"""Compile the kernels to a native library, with numba and llvmlite.

Only `build` may be imported by an application's process. It runs the other modules in subprocesses.
"""
