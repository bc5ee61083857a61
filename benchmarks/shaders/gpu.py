#!/usr/bin/env python3
"""Checks lanescope's shader figures against a real GPU.

gpu.py prepare FOLDER              builds the shaders (needs glslang-tools, libvulkan-dev, Pillow)
gpu.py measure FOLDER > gpu.json   runs them, on the machine with the GPU
gpu.py check LANESCOPE gpu.json    compares
"""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from cases import SETS, Case
from vulkan import CHANNEL, SHADERS, SUBGROUPS, TILES, Runner, Words, call, conditionals, options_of

DRAWN = {"bands.glsl": (64, 64), "mandelbrot.glsl": (640, 360), "raymarch.glsl": (640, 360)}
DISPATCHED = {"sort.comp": (3, 1, 1), "bits.comp": (2, 2, 1)}
MAX_LINES = 256
CLEAR_GAIN = 1.08

# Each pixel shows the size of the box around its wave, whether that box is aligned, and its lane.
LAYOUT = """
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    uvec2 low = subgroupMin(uvec2(fragCoord)), size = subgroupMax(uvec2(fragCoord)) - low + 1;
    uint shift = low.x % size.x + low.y % size.y;
    fragColor = vec4(size, shift > 0 ? 255 : gl_SubgroupInvocationID, 0) / 255.0;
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
    for name in DRAWN:
        runner.compile_shadertoy(name, (SHADERS / name).read_text(), WATCH)
    for name in DISPATCHED:
        head, first, rest = (SHADERS / name).read_text().partition("layout(")
        line = len(head.splitlines()) + 1
        runner.compile(name, f"{head}{SUBGROUPS}{WATCH}#line {line}\n{first}{rest}", "comp")
    for name, cases in SETS.items():
        for index, case in enumerate(cases()):
            runner.compile_shadertoy(f"{name}{index}", case.code, CHANNEL)


def measure_layout(runner: Runner) -> dict[str, Any]:
    width, height = 640, 360
    pixels = runner.draw("layout", (width, height))[0]
    lanes = pixels[2::4]
    boxes = zip(pixels[0::4], pixels[1::4], lanes, strict=True)
    shapes = Counter(f"{x}x{y}" + (" unaligned" if lane == 255 else "") for x, y, lane in boxes)
    across, down = pixels[:2]
    orders = Counter(
        " / ".join(
            " ".join(map(str, lanes[row * width + x :][:across])) for row in range(y, y + down)
        )
        for y in range(0, height, down)
        for x in range(0, width, across)
    )
    return {"pixels by wave shape": shapes, "waves by order of lanes": dict(orders.most_common(4))}


def measure_splits(runner: Runner, name: str) -> dict[int, str]:
    buffer = runner.buffer("counts", bytes(8 * MAX_LINES))
    if name in DRAWN:
        runner.draw(name, DRAWN[name], ["storage", buffer])
    else:
        bindings: Words = ["storage", runner.buffer("results", bytes(1 << 16)), "storage", buffer]
        runner.run(1, ["dispatch", runner.spirv(name), *DISPATCHED[name], *bindings])
    words = memoryview(buffer.read_bytes()).cast("I")
    lines = (line for line in range(MAX_LINES) if words[2 * line])
    return {line: f"{words[2 * line + 1]} of {words[2 * line]}" for line in lines}


def measure_times(runner: Runner, name: str) -> dict[str, dict[str, float]]:
    microseconds: dict[str, dict[str, float]] = {}
    for index, case in enumerate(SETS[name]()):
        seconds = runner.draw(f"{name}{index}", case.size, runner.tiles(), repeats=9)[1]
        microseconds.setdefault(case.job, {})[case.form] = round(1e6 * seconds, 1)
    return microseconds


def measure(runner: Runner) -> dict[str, Any]:
    return {
        **measure_layout(runner),
        "device": runner.device,
        "splits by line": {name: measure_splits(runner, name) for name in DRAWN | DISPATCHED},
        "microseconds": {name: measure_times(runner, name) for name in SETS},
    }


def check_counts(lanescope: str, work: Path, measured: dict[str, dict[str, str]]) -> None:
    for name, lines in measured.items():
        size = ["--size={}x{}".format(*DRAWN[name])] if name in DRAWN else []
        rows = conditionals(lanescope, work, SHADERS / name, *size, *options_of(SHADERS / name))
        for line, theirs in lines.items():
            row = next(row for row in rows if row["line"] == line)
            print(f"{name}:{line:3} GPU {theirs:20} lanescope {row['split']} of {row['evaluated']}")


def advised_gain(lanescope: str, work: Path, case: Case) -> float | None:
    """What the report promises for rewriting the case's line, if it advises that."""
    (work / "case.glsl").write_text(case.code)
    texture = [f"--texture=iChannel0={TILES}"] if "iChannel0" in case.code else []
    size = "--size={}x{}".format(*case.size)
    report = call(lanescope, "shader", work / "case.glsl", size, "--all", *texture)
    row = re.search(rf"^  case.glsl:{case.line} .*\n(    .*\n)+", report, re.MULTILINE)
    advice = " ".join(row[0].split()) if row else ""
    found = re.search(r"use a (?:select|branch),.*? for an estimated ([\d.]+)", advice)
    return float(found[1]) if found else None


def check_advice(lanescope: str, work: Path, name: str, times: dict[str, dict[str, float]]) -> None:
    """Advice is wrong if ignoring it gains CLEAR_GAIN or more."""
    verdicts: Counter[str] = Counter()
    for case in SETS[name]():
        own = times[case.job]
        other = own.get("select", own.get("mix", 0)) if case.form == "branch" else own["branch"]
        gain, advised = own[case.form] / other, advised_gain(lanescope, work, case)
        if advised is None:
            verdict = "leave: missed a gain" if gain >= CLEAR_GAIN else "leave: right"
        elif gain >= CLEAR_GAIN:
            verdict = "rewrite: faster"
        else:
            verdict = "rewrite: slower" if gain * CLEAR_GAIN <= 1 else "rewrite: the same"
        verdicts[verdict] += 1
        print(
            f"{case.job:26} {case.form:7} estimated {advised or '-':5} measured {gain:.2f} {verdict}"
        )
    print(name, dict(verdicts))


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
                for name, times in measured["microseconds"].items():
                    check_advice(lanescope, Path(work), name, times)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
