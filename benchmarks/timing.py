"""Timing rivals side by side."""

import statistics
import time


def race(rounds, rehearsals=0, **jobs):
    """Each job's median seconds. They take turns, so that a change in load falls on all.

    After a rehearsal a job finds the memory that it has just freed. Without one, a virtual machine
    may have given that memory back to its host, and the job pays to fetch it again.
    """
    times = {name: [] for name in jobs}
    for number in range(rounds + 1):
        for name, job in jobs.items():
            for _ in range(rehearsals):
                job()
            began = time.perf_counter()
            job()
            if number:  # the first round warms up
                times[name].append(time.perf_counter() - began)
    return {name: statistics.median(taken) for name, taken in times.items()}


def median_call(function, inputs):
    """The median seconds of one call for each input."""
    taken = []
    for value in inputs:
        began = time.perf_counter()
        function(value)
        taken.append(time.perf_counter() - began)
    return statistics.median(taken)


def race_calls(rounds, **jobs):
    """For jobs of (function, inputs): the median call, the inputs being shared out in turns."""
    medians = {name: [] for name in jobs}
    for number in range(rounds):
        for name, (function, inputs) in jobs.items():
            size = len(inputs) // rounds
            medians[name].append(median_call(function, inputs[number * size :][:size]))
    return {name: statistics.median(taken) for name, taken in medians.items()}
