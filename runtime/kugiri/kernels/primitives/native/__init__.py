"""Code that exists only in compiled form: the arena, and the calls of CPython's C API.

These modules import numba, so only the compiler imports them. Every pointer is an int64.
"""
