#!/usr/bin/env python3
"""Measures the figures of docs/speed.md."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
# What speed.cu holds at once for each unit of scale: three copies of a result, and two matrices.
OWN_MEGABYTES = (3 * 4 * 2**20 + 2 * 4 * 384**2) / 1e6


@dataclass
class Finished:
    output: str
    seconds: float
    megabytes: float


def call(*command: str | Path, stdin: str = os.devnull, **variables: str) -> Finished:
    begin = time.monotonic()
    with open(stdin) as source, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            command,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env=os.environ | variables,
        )
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0 or "DIFFER" in output:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{output}{errors.read()}")
    return Finished(output, time.monotonic() - begin, usage.ru_maxrss * 1024 / 1e6)


def column(finished: Finished, number: int) -> dict[str, float]:
    rows = [line.split() for line in finished.output.splitlines()]
    return {row[0]: float(row[number]) for row in rows if row[-1] == "agree"}


def kernel_seconds(finished: Finished) -> float:
    return sum(column(finished, 2).values())


@dataclass
class Benchmark:
    lanescope: Path
    repeats: int
    folder: Path

    def run(self, program: str, *options: str, scale: str = "", **variables: str) -> Finished:
        target = [str(HERE / program), *scale.split()]
        return call(self.lanescope, "run", *options, *target, **variables)

    def median(self, measure: Callable[[], float]) -> float:
        return statistics.median(measure() for _ in range(self.repeats))

    def print_ratios(self, name: str, race: Callable[[], Finished]) -> None:
        runs = [column(race(), 3) for _ in range(self.repeats)]
        ratios = {job: statistics.median(run[job] for run in runs) for job in runs[0]}
        ratios["geomean"] = statistics.geometric_mean(ratios.values())
        print(f"{name}:", ", ".join(f"{job} {ratio:.2f}" for job, ratio in ratios.items()))

    def relative(self, *options: str, scale: str = "") -> float:
        """Kernel time, as a multiple of that on one thread with default options."""
        return self.median(
            lambda: (
                kernel_seconds(self.run("speed.cu", *options, scale=scale))
                / kernel_seconds(self.run("speed.cu", "--threads=1", scale=scale))
            )
        )

    def paths(self) -> None:
        flags = Path("/proc/cpuinfo").read_text().split()
        for path, flag in [("avx512", "avx512vl"), ("avx2", "avx2"), ("portable", "processor")]:
            if flag in flags:
                for program in ("speed.cu", "everyday.cu"):
                    race = partial(self.run, program, "--threads=1", LANESCOPE_SIMD=path)
                    self.print_ratios(f"{program} on {path}", race)

    def kinds(self) -> None:
        self.print_ratios("-G", lambda: self.run("speed.cu", "--threads=1", "--nvcc-flag=-G"))
        self.print_ratios("varied", lambda: self.run("varied.cu", "--threads=1"))

    def threads(self) -> None:
        for count in sorted({2, len(os.sched_getaffinity(0))}):
            speedup = 1 / self.relative(f"--threads={count}", scale="4")
            print(f"{count} threads: {speedup:.2f} times as fast as one")

    def detail(self) -> None:
        cost = 1 / self.relative("--threads=1", "--counts-only")
        print(f"default options: {cost:.2f} times the time of --counts-only")

    def scale(self) -> None:
        small, large = (self.run("speed.cu", "--threads=1", scale=n) for n in ("1", "10"))
        for number, name in [(2, "kernels"), (1, "host loops")]:
            growth = sum(column(large, number).values()) / sum(column(small, number).values())
            print(f"scale 10: {name} take {growth:.1f} times as long")
        print(f"scale 10: {large.megabytes - 10 * OWN_MEGABYTES:.0f} MB beyond the buffers")

    def launches(self) -> None:
        profile = str(self.folder / "launches.json")
        each = self.median(lambda: float(self.run("launches.cu", "-o", profile).output))
        opening = self.median(lambda: call(self.lanescope, "report", profile).seconds)
        print(f"100,000 launches: {each:.1f} microseconds each; the report takes {opening:.2f} s")
        awaited = self.median(lambda: float(self.run("launches.cu", scale="wait").output))
        print(f"waiting for each launch takes {awaited / each:.2f} times as long")

    def cache(self) -> None:
        # A copy in a new place is new to the cache.
        program = str(shutil.copytree(PROJECT / "corpus", self.folder / "corpus") / "basics.cu")
        first, second = (self.run(program).seconds for _ in range(2))
        print(f"basics.cu: {first:.2f} s, then {second:.3f} s, or {second / first:.3f} of that")

    def kernels(self) -> None:
        """A run that launches one or all of 400 kernels, against one nvdisasm for them all."""
        source, program, cubin = HERE / "many.cu", self.folder / "many", self.folder / "many.cubin"
        call(self.lanescope, "build", "nvcc", "-cubin", source, "-o", cubin)
        disassemble = f"nvdisasm -c -gi -hex '{cubin}' > /dev/null"
        whole = self.median(lambda: call(self.lanescope, "build", "sh", "-c", disassemble).seconds)
        for count in ("1", "400"):
            # Another path gives other line information, and so a cubin that is new to the cache.
            copy = shutil.copy(source, self.folder / f"many{count}.cu")
            call(self.lanescope, "build", "nvcc", copy, "-o", program)
            seconds = call(self.lanescope, "run", program, count).seconds
            print(f"{count} of 400 kernels: {seconds / whole:.2f} times one call of nvdisasm")

    def opencl(self) -> None:
        """Needs the Debian packages oclgrind, pocl-opencl-icd and ocl-icd-opencl-dev."""
        host, jobs = self.folder / "opencl", str(HERE / "jobs.cl")
        call(self.lanescope, "build", "nvcc", "-O2", HERE / "opencl.cu", "-lOpenCL", "-o", host)
        self.print_ratios("PoCL", lambda: call(host, "1", stdin=jobs, POCL_MAX_PTHREAD_COUNT="1"))
        oclgrind = ["oclgrind", "--num-threads", "1"]
        self.print_ratios("Oclgrind", lambda: call(*oclgrind, host, "191", stdin=jobs))


def main() -> None:
    parts = ["paths", "kinds", "threads", "detail", "scale", "launches", "cache"]
    parts += ["kernels", "opencl"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--lanescope", type=Path, help="default: build this checkout")
    options = parser.parse_args()
    if options.lanescope is None:
        subprocess.run(["cargo", "build", "--release"], cwd=PROJECT, check=True)
        options.lanescope = PROJECT / "target/release/lanescope"
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options.lanescope, options.repeats, Path(folder))
        for part in options.only:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
