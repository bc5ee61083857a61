#!/usr/bin/env python3
"""Compares lanescope with Mesa's lavapipe: results on the test shaders, then speed.

Needs Pillow, and Debian's mesa-vulkan-drivers, libvulkan-dev and glslang-tools.
"""

import argparse
import os
import platform
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image
from vulkan import CHANNEL, SHADERS, Runner, Words, call, options_of

RECORDED_SIZE = (96, 64)
FULL_SIZE = (640, 360)


def build(runner: Runner, lanescope: str, shader: Path) -> None:
    """Debian's glslang compiles what it can, so that lanescope's front end is checked too."""
    code, options = shader.read_text(), options_of(shader)
    if shader.suffix == ".wgsl":
        call(lanescope, "shader", shader, "--spirv", runner.spirv(shader.stem), *options)
    elif shader.suffix == ".glsl":
        runner.compile_shadertoy(shader.stem, code, CHANNEL)
    else:
        language = ["-D", "-e", "main"] if shader.suffix == ".hlsl" else []
        runner.compile(shader.stem, code, "comp" if "--groups" in options else "frag", *language)


def draw(runner: Runner, shader: Path, size: tuple[int, int]) -> Image.Image:
    picture = Image.frombytes("RGBA", size, runner.draw(shader.stem, size, runner.tiles())[0])
    upward = shader.suffix == ".glsl"
    return picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if upward else picture


def compare_picture(runner: Runner, lanescope: str, shader: Path, record: bool) -> str:
    if record:
        draw(runner, shader, RECORDED_SIZE).save(SHADERS / f"lavapipe/{shader.stem}.png")
    path = runner.folder / "ours.png"
    call(lanescope, "shader", shader, "--image", path, *options_of(shader))
    ours, theirs = Image.open(path).tobytes(), draw(runner, shader, FULL_SIZE).tobytes()
    gaps = [abs(a - b) for a, b in zip(ours, theirs, strict=True)]
    close = sum(max(gaps[at : at + 4]) <= 2 for at in range(0, len(gaps), 4))
    return f"{400 * close / len(gaps):.2f}% of pixels within 2/255"


def compare_buffer(runner: Runner, lanescope: str, shader: Path, record: bool) -> str:
    _, groups, _, argument = options = options_of(shader)
    size = 4 * int(argument.removeprefix("u32[").removesuffix("]"))
    buffer = runner.buffer("results", bytes(size))
    sides = [*groups.split(","), "1", "1"][:3]
    runner.run(1, ["dispatch", runner.spirv(shader.stem), *sides, "storage", buffer])
    if record:
        words = memoryview(buffer.read_bytes()).cast("I")
        lines = (" ".join(map(str, words[at : at + 8])) for at in range(0, len(words), 8))
        (SHADERS / f"lavapipe/{shader.stem}.txt").write_text("\n".join(lines) + "\n")
    call(lanescope, "shader", shader, "--save-buffers", runner.folder, *options)
    same = (runner.folder / "arg0.npy").read_bytes()[-size:] == buffer.read_bytes()
    return "buffer equal" if same else "BUFFER DIFFERS"


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best_time(clock: Callable[[], float], work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def benchmark(runner: Runner, lanescope: str, threads: int, clock: Callable[[], float]) -> None:
    """Times drawing alone, and whole commands, which also compile the shader."""
    os.environ.update(LP_NUM_THREADS=str(threads), MESA_SHADER_CACHE_DISABLE="true")
    shader, frames = SHADERS / "raymarch.glsl", 9
    runner.compile_shadertoy(shader.stem, shader.read_text())
    first = best_time(clock, lambda: runner.draw(shader.stem, FULL_SIZE))
    many = best_time(clock, lambda: runner.draw(shader.stem, FULL_SIZE, repeats=frames))
    frame = (many - first) / (frames - 1)
    command: Words = [lanescope, "shader", shader, "--threads", threads]
    whole = best_time(clock, lambda: call(*command))
    drawing = whole - best_time(clock, lambda: call(*command, "--size", "2x2"))
    print(f"{threads} threads, by {clock.__name__}: lavapipe, lanescope, ratio")
    print(f"  drawing        {frame:.3f} s  {drawing:.3f} s  {drawing / frame:.2f}")
    print(f"  whole command  {first:.3f} s  {whole:.3f} s  {whole / first:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lanescope")
    parser.add_argument("--record", action="store_true", help="renew what the tests compare with")
    parser.add_argument("--only", choices=["results", "speed"])
    arguments = parser.parse_args()
    driver = f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
    os.environ["VK_ICD_FILENAMES"] = driver
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(Path(folder))
        runner.build()
        (SHADERS / "lavapipe").mkdir(exist_ok=True)
        for shader in sorted(SHADERS.glob("*.*")) if arguments.only != "speed" else []:
            if shader.suffix != ".png" and shader.stem != "halves":
                build(runner, arguments.lanescope, shader)
                compare = compare_buffer if "--groups" in options_of(shader) else compare_picture
                verdict = compare(runner, arguments.lanescope, shader, arguments.record)
                print(f"{shader.name:18} {verdict}")
        if arguments.only != "results":
            benchmark(runner, arguments.lanescope, 1, processor_time)
            benchmark(runner, arguments.lanescope, os.cpu_count() or 1, time.perf_counter)
        print(runner.device)


if __name__ == "__main__":
    main()
