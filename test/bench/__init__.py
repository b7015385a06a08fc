"""Benchmarks: each function bench_NAME(b: Bench) in a file NAME_bench.py is a case."""

from .framework import EMPTY, NEXTVAL, NOISE, Bench, Timer, alternate

__all__ = ["EMPTY", "NEXTVAL", "NOISE", "Bench", "Timer", "alternate"]
