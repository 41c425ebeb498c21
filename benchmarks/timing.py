"""Timing two calls fairly."""

import time
import tracemalloc


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def race(ours, peer, budget=3.0):
    """The best time of each. They take turns, three times or more unless a turn is slow, so both are timed warm."""
    times, spent = [], 0.0
    while spent < budget or len(times) < (3 if spent < 30 else 1):
        times.append((timed(ours)[0], timed(peer)[0]))
        spent += sum(times[-1])
    return tuple(map(min, zip(*times)))


def peak_memory(call):
    """The most bytes that numpy and Python held during the call beyond what they held before, and its result."""
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, result


def seconds(value):
    return f"{value:.3g} s" if value >= 0.9995 else f"{value * 1000:.3g} ms"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
