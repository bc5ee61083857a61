#!/usr/bin/env python3
"""Compares the order in which lanes run in random kernels with what a GPU did.

compare.py LANESCOPE                  compares with each recording
compare.py --record NAME LANESCOPE    prints fitted, unseen or unseen-nsight anew, on a GPU
"""

import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

HERE = Path(__file__).resolve().parent
NSIGHT = ["ncu", "--metrics", "inst_executed", "--log-file", "/dev/null"]
# The first seed of each one's kernels, and what ran them.
RECORDINGS: dict[str, tuple[int, list[str]]] = {
    "fitted": (0, []),
    "unseen": (20000, []),
    "unseen-nsight": (20000, NSIGHT),
}
PARAMETERS = "(unsigned x,unsigned*p,volatile unsigned*z,int d)"
START = "unsigned x=threadIdx.x*0x9e3779b9u+{},*p=o+threadIdx.x*MOST_MARKS;"
# The placeholders are short because the limits on a kernel's length count them.
WORDS = {"M;": "MARK;", "R<": "RANDOM<", "R%": "RANDOM%", "C(": "CALL("}


@dataclass
class Writer:
    random: Random
    # A volatile load makes the compiler put a YIELD in its loop.
    volatile_share: float
    calls: bool

    def block(self, depth: int, in_loop: bool) -> str:
        count = self.random.choice([1, 1, 2]) if depth else 0
        return "M;" + "".join(self.statement(depth, in_loop) + "M;" for _ in range(count))

    def statement(self, depth: int, in_loop: bool) -> str:
        choice = self.random.choice
        kind, test = self.random.random(), f"R<{choice([20, 40, 64, 64, 90, 110])}"
        if self.calls and self.random.random() < 0.5:
            return self.call(test)
        if kind < 0.45:
            then = f"if({test}){{{self.block(depth - 1, in_loop)}}}"
            return then if kind < 0.25 else f"{then}else{{x+=3;{self.block(depth - 1, in_loop)}}}"
        if kind < 0.6 and in_loop:
            leave = "RET" if self.calls else "return"
            return f"if({test}){{{choice(['', 'M;'])}{choice(['break', 'break', 'continue', leave])};}}"
        polls = self.random.random() < self.volatile_share
        start, n = f"R%{choice([2, 3, 4])}+{choice([0, 1])}", f"n{depth}"
        body = self.block(depth - 1, True)
        body = f"x^=*z;{body}if(x==77)break;" if polls else body
        return f'_Pragma("unroll 1") for(int {n}={start};{n}>0;{n}--){{{body}}}'

    def call(self, test: str) -> str:
        kind = self.random.random()
        if kind < 0.6:
            return f"if(d>0&&{test}){{C(f@_{self.random.choice('01')});}}"
        if kind < 0.8:
            return "if(d>0){C(t@[R%2]);}"
        ends = [self.random.choice(["break;", "break;", ""]) for _ in range(8)]
        cases = "".join(f"case {at}:x+={at * at + 1};M;{end}" for at, end in enumerate(ends))
        return f"switch(R%9){{{cases}}}"


def yields(number: int) -> bool:
    return number % 5 != 0


def looping_body(seed: int, number: int) -> tuple[str, str]:
    writer = Writer(Random(seed + number), 0.7 if yields(number) else 0, False)
    while True:
        body = writer.block(writer.random.choice([2, 2, 3, 3, 4]), False)
        if "for" in body and len(body) < 900 and ("*z" in body) == yields(number):
            return "", body


def calling_body(seed: int, number: int) -> tuple[str, str]:
    writer = Writer(Random(seed + number), 0, True)
    heads = [f"__device__ __noinline__ State f@_{side}{PARAMETERS}" for side in "01"]
    functions = f"{';'.join(heads)};__device__ State(*t@[2]){PARAMETERS}={{f@_0,f@_1}};"
    for head in heads:
        body = ""
        while "C(" not in body or len(body) >= 420 or body.count("for") >= 2:
            body = writer.block(2, False)
        functions += f"{head}{{{body}RET;}}".replace("RET", "return State{x,p}")
    return functions, "int d=3;C(f@_0);M;"


def program(name: str, count: int, seed: int) -> str:
    text, launches = "", ""
    for number in range(count):
        functions, body = (calling_body if name == "calls" else looping_body)(seed, number)
        head = f"__global__ void k{number}(unsigned*o,volatile unsigned*z)"
        text += f"{functions}{head}{{{START.format(number)}{body}}}\n".replace("@", str(number))
        kind = f"{name}-yielding" if name != "calls" and yields(number) else name
        launches += f'show_order("{kind} {number}",k{number});'
    for short, long in WORDS.items():
        text = text.replace(short, long)
    return f'#include "{HERE}/order.h"\n{text}int main(){{{launches}}}\n'


def digests(lanescope: str, first_seed: int, host: list[str]) -> list[str]:
    lines = []
    sets = [("loops", 150, 0, "-O2"), ("debug", 30, 1000, "-G"), ("calls", 30, 2000, "-O2")]
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(folder, "order.cu"), Path(folder, "order")
        for name, count, seed, flag in sets:
            source.write_text(program(name, count, first_seed + seed))
            subprocess.run([lanescope, "build", "nvcc", flag, source, "-o", built], check=True)
            ran = subprocess.run([*host, built], check=True, capture_output=True, text=True)
            lines += ran.stdout.splitlines()
    return lines


def compare(lanescope: str) -> None:
    seeds = {seed for seed, _ in RECORDINGS.values()}
    host = [lanescope, "run", "--counts-only"]
    simulated = {seed: set(digests(lanescope, seed, host)) for seed in seeds}
    for name, (seed, _) in RECORDINGS.items():
        recorded = (HERE / f"{name}.txt").read_text().splitlines()
        same = Counter(line.split()[0] for line in recorded if line in simulated[seed])
        for kind, warps in Counter(line.split()[0] for line in recorded).items():
            print(f"{name} {kind}: {same[kind]} of {warps} warps")


def main() -> None:
    match sys.argv[1:]:
        case ["--record", name, lanescope] if name in RECORDINGS:
            print("\n".join(digests(lanescope, *RECORDINGS[name])))
        case [lanescope]:
            compare(lanescope)
        case _:
            raise SystemExit(__doc__)


if __name__ == "__main__":
    main()
