"""Time jobs alternately, so that drift in the machine's speed affects them equally."""

import gc
import statistics
import time


def time_interleaved(jobs, rounds):
    """Return each job's median seconds, after one warm-up run. Garbage collection is enabled."""
    seconds = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            gc.collect()
            start = time.perf_counter()
            result = job()
            seconds[name].append(time.perf_counter() - start)
            del result
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def make_loop_job(function, texts):
    return lambda: [function(text) for text in texts]


def make_uncached_job(function, texts, rounds):
    """Return a job that takes a new, equal slice of `texts` in each run of `time_interleaved`."""
    slice_indexes = iter(range(rounds + 1))
    slice_size = len(texts) // (rounds + 1)
    return lambda: [
        function(text) for text in texts[next(slice_indexes) * slice_size :][:slice_size]
    ]


def print_row(*fields):
    print("| " + " | ".join(map(str, fields)) + " |", flush=True)


def print_header(*fields):
    print()
    print_row(*fields)
    print("|" + "---|" * len(fields))
