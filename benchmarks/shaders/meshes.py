#!/usr/bin/env python3
"""Checks lanescope's draws of meshes: waves against a real GPU, and pictures against lavapipe.

meshes.py prepare FOLDER                 builds the shaders (needs what gpu.py needs)
meshes.py measure FOLDER > meshes.json   counts waves and quads, on the machine with the GPU
meshes.py check LANESCOPE meshes.json    compares those
meshes.py pictures LANESCOPE [--record]  compares pictures, and may renew what the tests compare with
"""

import json
import math
import os
import platform
import random
import struct
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vulkan import SHADERS, SUBGROUPS, Runner, Words, call

SIZE = (512, 512)
DRAW = SHADERS / "draw"

# A position, a normal and texture coordinates.
Vertex = tuple[float, ...]
Mesh = list[list[Vertex]]

VERTEX = """#version 450
layout(location = 0) in vec3 position;
layout(location = 0) flat out uint triangle;
void main() { gl_Position = vec4(position, 1); triangle = gl_VertexIndex / 3; }
"""

# Each fragment notes its wave, its lane, its triangle and its pixel. The derivative keeps helpers.
BALLOTS = f"""#version 450
{SUBGROUPS}
layout(early_fragment_tests) in;
layout(location = 0) flat in uint triangle;
layout(location = 0) out vec4 colour;
layout(binding = 0) buffer Log {{ uint waves, count; uvec4 fragments[]; }};
void main() {{
    uint first = subgroupBallotFindLSB(subgroupBallot(!gl_HelperInvocation)), wave = 0;
    if (gl_SubgroupInvocationID == first) wave = atomicAdd(waves, 1);
    wave = subgroupMax(wave);
    colour = vec4(dFdx(sin(gl_FragCoord.x + wave)));
    uint pixel = uint(gl_FragCoord.x) | uint(gl_FragCoord.y) << 16;
    if (!gl_HelperInvocation)
        fragments[atomicAdd(count, 1)] = uvec4(wave, gl_SubgroupInvocationID, triangle, pixel);
}}
"""


def surface(across: int, down: int, point: Callable[[float, float], Vertex]) -> Mesh:
    mesh = []
    for y in range(down):
        for x in range(across):
            a, b, c, d = (point((x + i % 2) / across, (y + i // 2) / down) for i in range(4))
            mesh += [[a, b, c], [c, b, d]]
    return mesh


def grid(cells: int) -> Mesh:
    """A little askew, so that its corners are not those of quads."""
    return surface(
        cells,
        cells,
        lambda u, v: (1.8 * u + 0.07 * v - 0.93, 1.8 * v - 0.05 * u - 0.88, 0.5, 0, 0, 1, u, v),
    )


def torus(segments: int) -> Mesh:
    def point(u: float, v: float) -> Vertex:
        around, tube = math.tau * u, math.tau * v
        x, y, z = math.cos(around), math.sin(around), 0.25 * math.sin(tube)
        reach = 0.65 + 0.25 * math.cos(tube)
        tilted = 0.6 * y * reach + 0.8 * z, 0.5 + 0.4 * (0.8 * y * reach - 0.6 * z)
        return x * reach, *tilted, x, y, z, u, v

    return surface(segments, segments // 2, point)


def shuffled(mesh: Mesh) -> Mesh:
    return random.Random(1).sample(mesh, len(mesh))


MESHES: dict[str, Callable[[], Mesh]] = {
    "grid of 1": lambda: grid(1),
    "grid of 8": lambda: grid(8),
    "grid of 32": lambda: grid(32),
    "grid of 64": lambda: grid(64),
    "grid of 128": lambda: grid(128),
    "shuffled grid of 64": lambda: shuffled(grid(64)),
    "torus of 24": lambda: torus(24),
    "torus of 96": lambda: torus(96),
    "torus of 256": lambda: torus(256),
}


def packed(mesh: Mesh) -> bytes:
    return b"".join(struct.pack("8f", *vertex) for triangle in mesh for vertex in triangle)


def as_obj(mesh: Mesh) -> str:
    """OBJ counts texture coordinates from the bottom."""
    vertices = (vertex for triangle in mesh for vertex in triangle)
    each = "v {} {} {}\nvn {} {} {}\nvt {} {}\n"
    lines = [each.format(*vertex[:7], 1 - vertex[7]) for vertex in vertices]
    corners = ([f"{n}/{n}/{n}" for n in range(3 * at + 1, 3 * at + 4)] for at in range(len(mesh)))
    return "".join(lines + [f"f {' '.join(face)}\n" for face in corners])


def draw(runner: Runner, name: str, mesh: Mesh, size: tuple[int, int], bindings: Words) -> bytes:
    picture, vertices = runner.folder / "picture.rgba", runner.buffer("mesh", packed(mesh))
    stages = [runner.spirv(f"{name}_vertex"), runner.spirv(name)]
    runner.run(1, ["draw", *stages, *size, picture, "mesh", vertices, *bindings])
    return picture.read_bytes()


def prepare(runner: Runner) -> None:
    runner.build()
    runner.compile("ballots_vertex", VERTEX, "vert")
    runner.compile("ballots", BALLOTS, "frag")


def measure(runner: Runner) -> dict[str, Any]:
    counted = {}
    for name, mesh in MESHES.items():
        log = runner.buffer(f"log of {name}", bytes(32 * SIZE[0] * SIZE[1]))
        draw(runner, "ballots", mesh(), SIZE, ["storage", log])
        words = memoryview(log.read_bytes()).cast("I")
        waves, fragments = words[:2]
        rows = words[4 : 4 + 4 * fragments]
        quads = {(wave, lane // 4) for wave, lane in zip(rows[0::4], rows[1::4], strict=True)}
        counted[name] = {"fragments": fragments, "quads": len(quads), "waves": waves}
    return {"device": runner.device, "meshes": counted}


def check(lanescope: str, work: Path, measured: dict[str, dict[str, int]]) -> None:
    (work / "a.vert").write_text(VERTEX)
    (work / "a.frag").write_text("#version 450\nvoid main() {}\n")
    for name, theirs in measured.items():
        (work / "a.obj").write_text(as_obj(MESHES[name]()))
        options: Words = ["--vertex", work / "a.vert", "--mesh", work / "a.obj"]
        size = "--size={}x{}".format(*SIZE)
        call(lanescope, "shader", work / "a.frag", *options, size, "-o", work / "a.json")
        launch = json.loads((work / "a.json").read_text())["launches"][0]
        ours = launch["shading"]["draw"] | {"waves": launch["grid"][0]}
        each = (f"{what} {ours[what]:7} for {count:7}" for what, count in theirs.items())
        print(f"{name:20}", *each, sep="  ")


def pictures(lanescope: str, runner: Runner, record: bool) -> None:
    from PIL import Image

    os.environ["VK_ICD_FILENAMES"] = f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
    runner.build()
    runner.compile("lit_vertex", (DRAW / "lit.vert").read_text(), "vert")
    for shader in sorted(DRAW.glob("*.frag")):
        runner.compile("lit", shader.read_text(), "frag")
        if record:
            (DRAW / "torus.obj").write_text(as_obj(small := rounded(torus(10))))
            recorded = draw(runner, "lit", small, (96, 64), ())
            Image.frombytes("RGBA", (96, 64), recorded).save(shader.with_suffix(".png"))
        for name in ["grid of 8", "torus of 24", "torus of 256"]:
            mesh, obj, path = MESHES[name](), runner.folder / "a.obj", runner.folder / "ours.png"
            obj.write_text(as_obj(mesh))
            options: Words = ["--vertex", DRAW / "lit.vert", "--mesh", obj, "--image", path]
            call(lanescope, "shader", shader, *options)
            ours, theirs = Image.open(path), draw(runner, "lit", mesh, (640, 360), ())
            gaps = [abs(a - b) for a, b in zip(ours.tobytes(), theirs, strict=True)]
            close = sum(max(gaps[at : at + 4]) <= 2 for at in range(0, len(gaps), 4))
            print(f"{shader.name:12} {name:14} {400 * close / len(gaps):.2f}% within 2/255")


def rounded(mesh: Mesh) -> Mesh:
    return [[tuple(round(number, 2) for number in vertex) for vertex in face] for face in mesh]


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        match sys.argv[1:]:
            case ["prepare", folder]:
                prepare(Runner(Path(folder)))
            case ["measure", folder]:
                print(json.dumps(measure(Runner(Path(folder))), indent=1))
            case ["check", lanescope, results]:
                check(lanescope, Path(work), json.loads(Path(results).read_text())["meshes"])
            case ["pictures", lanescope, *flags]:
                pictures(lanescope, Runner(Path(work)), "--record" in flags)
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main()
