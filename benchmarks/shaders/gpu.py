#!/usr/bin/env python3
"""Checks lanescope's shader figures against a real GPU.

  gpu.py prepare FOLDER              builds the shaders (needs glslang-tools and libvulkan-dev)
  gpu.py measure FOLDER > gpu.json   runs them, on the machine with the GPU
  gpu.py check LANESCOPE gpu.json    compares
"""

import json
import re
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import forms
from vulkan import SHADERS, Runner, call, conditionals

COUNTED = {"bands": (64, 64), "mandelbrot": (640, 360), "raymarch": (640, 360)}
MAX_LINES = 256
CLEAR_GAIN = 1.08

# Each pixel shows the size of the box around its wave, and where that box starts.
LAYOUT = """
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    uvec2 low = subgroupMin(uvec2(fragCoord)), size = subgroupMax(uvec2(fragCoord)) - low + 1;
    fragColor = vec4(size, low.x % size.x + low.y % size.y, 0) / 255.0;
}
"""

WATCH = """
layout(binding = 1) buffer Counts { uvec2 counts[]; };
bool watch(int line, bool holds) {
    uvec4 yes = subgroupBallot(holds), all = subgroupBallot(true);
    if (subgroupElect()) {
        atomicAdd(counts[line].x, 1);
        if (yes != uvec4(0) && yes != all) atomicAdd(counts[line].y, 1);
    }
    return holds;
}
#define if(condition) if (watch(__LINE__, condition))
"""


def prepare(runner: Runner) -> None:
    runner.build()
    runner.compile_shadertoy("layout", LAYOUT)
    for name in COUNTED:
        runner.compile_shadertoy(name, (SHADERS / f"{name}.glsl").read_text(), WATCH)
    for index, (*_, code) in enumerate(forms.cases()):
        runner.compile_shadertoy(f"form{index}", code)


def measure(runner: Runner) -> dict[str, Any]:
    pixels = runner.draw("layout", (640, 360))[0]
    boxes = zip(pixels[0::4], pixels[1::4], pixels[2::4], strict=True)
    layout = Counter(f"{x}x{y}" + (" unaligned" if shift else "") for x, y, shift in boxes)
    counts = {}
    for name, size in COUNTED.items():
        buffer = runner.buffer("counts", bytes(8 * MAX_LINES))
        runner.draw(name, size, ["storage", buffer])
        words = memoryview(buffer.read_bytes()).cast("I")
        lines = (line for line in range(MAX_LINES) if words[2 * line])
        counts[name] = {line: f"{words[2 * line + 1]} of {words[2 * line]}" for line in lines}
    microseconds = {
        "; ".join(case[:3]): round(1e6 * runner.draw(f"form{index}", forms.SIZE, repeats=9)[1], 1)
        for index, case in enumerate(forms.cases())
    }
    return {
        "device": runner.device,
        "pixels by wave shape": layout,
        "splits by line": counts,
        "microseconds": microseconds,
    }


def check_counts(lanescope: str, work: Path, measured: dict[str, dict[str, str]]) -> None:
    for name, (width, height) in COUNTED.items():
        rows = conditionals(lanescope, work, SHADERS / f"{name}.glsl", f"--size={width}x{height}")
        for line, theirs in measured[name].items():
            row = next(row for row in rows if row["line"] == line)
            print(f"{name}:{line:3} GPU {theirs:20} lanescope {row['split']} of {row['evaluated']}")


def check_advice(lanescope: str, work: Path, microseconds: dict[str, float]) -> None:
    """Advice is right if following it costs under CLEAR_GAIN against the faster form."""
    gains, advice = {}, {}
    for sides, condition, form, code in forms.cases():
        (work / "form.glsl").write_text(code)
        report = call(lanescope, "shader", work / "form.glsl", "--size=512x512", "--all")
        found = re.search(r"use a (?:select|branch)|keep the branch, as a", " ".join(report.split()))
        advice[sides, condition, form] = found[0] if found else "no difference"
    verdicts: Counter[str] = Counter()
    for (sides, condition, form), said in advice.items():
        other = "select" if form == "branch" else "branch"
        own, rewritten = (microseconds[f"{sides}; {condition}; {one}"] for one in (form, other))
        gain = gains[sides, condition, form] = own / rewritten
        if said.startswith("use"):
            verdict = "gain" if gain >= CLEAR_GAIN else "harm" if gain * CLEAR_GAIN <= 1 else "same"
        else:
            verdict = "missed gain" if gain >= CLEAR_GAIN else "right"
        verdicts[f"{form}, {said}: {verdict}"] += 1
        print(f"{sides:16} {condition:8} {form:7} {said:22} rewrite gains {gain:.2f}: {verdict}")
    print(*sorted(verdicts.items()), sep="\n")
    print(f"median gain {statistics.median(gains.values()):.2f}")


def main() -> None:
    match sys.argv[1:]:
        case ["prepare", folder]:
            prepare(Runner(Path(folder)))
        case ["measure", folder]:
            print(json.dumps(measure(Runner(Path(folder))), indent=1))
        case ["check", lanescope, results]:
            measured = json.loads(Path(results).read_text())
            print(measured["device"], measured["pixels by wave shape"])
            with tempfile.TemporaryDirectory() as work:
                check_counts(lanescope, Path(work), measured["splits by line"])
                check_advice(lanescope, Path(work), measured["microseconds"])
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
