"""Builds shaders for a Vulkan device, and runs them there through vulkan_run.c."""

import csv
import math
import re
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHADERS = HERE.parents[1] / "crates/lanescope/tests/shaders"
TILES = SHADERS / "tiles.png"

Words = Sequence[str | int | Path]

COVERING_TRIANGLE = """#version 450
void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
}
"""

CHANNEL = "layout(binding = 1) uniform sampler2D iChannel0;"

SUBGROUPS = """
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
"""

# The first row of the result is the row at y = 0, which Shadertoy shows at the bottom.
SHADERTOY = """#version 450
{subgroups}
layout(binding = 0) uniform Inputs {{ vec3 iResolution; float iTime; }};
layout(location = 0) out vec4 shown;
{declarations}
#line 1
{code}
void main() {{ mainImage(shown, gl_FragCoord.xy); shown.a = 1.0; }}
"""


def call(*words: str | int | Path) -> str:
    command = [str(word) for word in words]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def options_of(shader: Path) -> list[str]:
    found = re.match(r"// options: (.*)", shader.read_text())
    return found[1].replace("=tiles", f"={SHADERS}/tiles").split() if found else []


def conditionals(lanescope: str, work: Path, shader: Path, *options: str) -> list[dict[str, str]]:
    """The rows of lanescope's `conditionals` table for a shader."""
    call(lanescope, "shader", shader, "-o", work / "profile.json", *options)
    table = call(lanescope, "report", work / "profile.json", "--csv", "conditionals")
    return list(csv.DictReader(table.splitlines()))


class Runner:
    """A folder that holds the runner and the shaders built for it. It may move between machines."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.device = ""

    def build(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        call("cc", "-O1", "-o", self.folder / "vulkan_run", HERE / "vulkan_run.c", "-lvulkan")
        self.compile("triangle", COVERING_TRIANGLE, "vert")
        # Only building needs Pillow, which the machine with the GPU may lack.
        from PIL import Image

        tiles = Image.open(TILES).convert("RGBA").transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        self.buffer("tiles", tiles.tobytes())

    def tiles(self) -> Words:
        """The binding of the test shaders' texture, which is square."""
        texels = self.folder / "tiles.bin"
        return ["texture", texels, math.isqrt(texels.stat().st_size // 4)]

    def compile(self, name: str, code: str, stage: str, *options: str) -> None:
        source = self.folder / f"{name}.{stage}"
        source.write_text(code)
        target = ["--target-env", "vulkan1.1", "-o", self.spirv(name)]
        call("glslangValidator", "-V", *options, *map(str, target), source)

    def compile_shadertoy(self, name: str, code: str, declarations: str = "") -> None:
        whole = SHADERTOY.format(subgroups=SUBGROUPS, declarations=declarations, code=code)
        self.compile(name, whole, "frag")

    def spirv(self, name: str) -> Path:
        return self.folder / f"{name}.spv"

    def buffer(self, name: str, contents: bytes) -> Path:
        path = self.folder / f"{name}.bin"
        path.write_bytes(contents)
        return path

    def run(self, repeats: int, words: Words) -> float:
        """The best time, in seconds."""
        self.device, seconds = call(self.folder / "vulkan_run", repeats, *words).splitlines()
        return float(seconds)

    def draw(
        self, name: str, size: tuple[int, int], bindings: Words = (), repeats: int = 1
    ) -> tuple[bytes, float]:
        """The picture as RGBA bytes, and the best time."""
        picture = self.folder / "picture.rgba"
        inputs = self.buffer("inputs", struct.pack("4f", *size, 1, 0))
        stages = [self.spirv("triangle"), self.spirv(name)]
        seconds = self.run(repeats, ["draw", *stages, *size, picture, "uniform", inputs, *bindings])
        return picture.read_bytes(), seconds
