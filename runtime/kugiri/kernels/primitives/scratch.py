"""The numpy forms of the primitives that bound a long call's memory. Here they need do nothing.

Compiled code frees nothing until its call ends, so a loop over chunks of text releases each
iteration's arrays itself. The next iteration then reuses the same memory, which stays in cache.
"""

from kugiri.kernels.types import Int64Array


def get_scratch_mark() -> int:
    return 0


def release_scratch(mark: int, results: list[Int64Array]) -> list[Int64Array]:
    """Free all that was created or grown since `mark`, and return copies of `results`."""
    return results
