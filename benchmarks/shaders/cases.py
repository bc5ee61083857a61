"""Jobs written in several forms, whose times on a GPU the advice is checked against."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from vulkan import SHADERS


@dataclass(frozen=True)
class Case:
    job: str
    form: str
    code: str
    # The line that holds the branch, the select or the mix.
    line: int
    size: tuple[int, int]


def placed(job: str, form: str, code: str, old: str, new: str, size: tuple[int, int]) -> Case:
    before, after = code.split(old)
    return Case(job, form, before + new + after, before.count("\n") + 1, size)


LOOP = """
float little(float x) { return x * 0.5 + 0.25; }
float other(float x) { return 0.75 - x * 0.5; }
float rounds(float x, float k) { return x * (x * (x * (x * (x * 0.1 + k) + 0.1) - k) + 0.2) + k; }
float twice(float x, float k) { return rounds(rounds(x, k), k + 0.01); }
float much(float x, float k) {
    return twice(twice(twice(twice(x, k), k + 0.02), k + 0.04), k + 0.06);
}
float waves(float x) { return sin(cos(sin(exp2(sin(cos(3.0 * x)))))); }
float hash(float n) { return fract(sin(n) * 437.585); }
float noise(float x) {
    return mix(hash(floor(x)), hash(floor(x) + 1.0), smoothstep(0.0, 1.0, fract(x)));
}
float layers(float x) {
    return 0.5 * noise(7.0 * x) + 0.25 * noise(15.0 * x) + 0.125 * noise(31.0 * x);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 uv = fragCoord / iResolution.xy;
    float place = PLACE, limit = 0.5, x = uv.y;
    for (int trip = 0; trip < int(iResolution.y) / 8; trip++) {
        CHOICE
        limit += 1e-6;  // Keeps the test in the loop.
    }
    fragColor = vec4(x);
}
"""

SIDES = {
    "little, little": ("little(x)", "other(x)"),
    "short, little": ("rounds(x, 0.2)", "other(x)"),
    "much, little": ("much(x, 0.2)", "other(x)"),
    "much, much": ("much(x, 0.2)", "much(x, 0.1)"),
    "special, little": ("waves(x)", "other(x)"),
    "noise, little": ("layers(x)", "other(x)"),
}

PLACES = {
    "halves": "uv.x",
    "rarely": "uv.x + 0.4",
    "checked": "mod(floor(fragCoord.x) + floor(fragCoord.y), 2.0)",
}

CHOICES = {
    "branch": "if (place < limit) x = {0}; else x = {1};",
    "select": "float a = {0}, b = {1}; x = place < limit ? a : b;",
    "mix": "x = mix({1}, {0}, step(place, limit));",
}


def fitted() -> Iterator[Case]:
    """One choice in a loop. The constants of the cost model were chosen to fit these."""
    for sides, place, form in product(SIDES, PLACES, CHOICES):
        code, choice = LOOP.replace("PLACE", PLACES[place]), CHOICES[form].format(*SIDES[sides])
        yield placed(f"{sides}; {place}", form, code, "CHOICE", choice, (512, 512))


SHADOW = "if (diffuse > 0.0) diffuse *= shadow(hit, light);"
NEAREST = "if (blob < nearest.x) nearest = vec2(blob, 1.0);"
RING = "float ring = length(vec2(length(q.xy) - 0.55, q.z)) - 0.2;"
EXACT_RING = "length(vec2(length(q.xy) - 0.55, q.z)) - 0.2 + 0.01 * sin(20.0 * atan(q.y, q.x))"
CLOUD = "float cloud = layers(p + vec2(layers(p), layers(p + 5.2)));"
WARPED = "layers(p + vec2(layers(p), layers(p + 5.2)))"
OCTAVE = "sum += size * noise(p);"
RIDGE = "1.0 - n * (n * (n * (n * 0.3 + 0.2) + 0.4) + 0.1) * size"
ODD = "mod(fragCoord.x + fragCoord.y, 2.0) < 0.5"
SAMPLE = "fragColor = texture(iChannel0, uv, band == 3.0 ? 0.5 : 0.0);"
SHARP = "fragColor = textureLod(iChannel0, uv, 0.0);"
BLUR = " + ".join(f"textureLod(iChannel0, uv * 1.0{tap}, 0.0)" for tap in range(1, 10))

# A test shader, one of its statements, and what takes that statement's place in each form.
REWRITES = {
    "shadow ray": ("raymarch", SHADOW, {
        "branch": SHADOW,
        "mix": "diffuse *= mix(1.0, shadow(hit, light), step(0.0, diffuse));",
    }),
    "nearest object": ("raymarch", NEAREST, {
        "branch": NEAREST,
        "mix": "nearest = mix(nearest, vec2(blob, 1.0), step(blob, nearest.x));",
    }),
    "bounding sphere": ("raymarch", RING, {
        "branch": f"float ring = length(q) - 0.8; if (ring < 0.2) ring = {EXACT_RING};",
        "mix": f"float ring = length(q) - 0.8; ring = mix(ring, {EXACT_RING}, step(ring, 0.2));",
    }),
    "sky only": ("clouds", CLOUD, {
        "branch": f"float cloud = 0.0; if (p.y + 0.2 * sin(p.x) > 2.5) cloud = {WARPED};",
        "mix": f"float cloud = step(2.5, p.y + 0.2 * sin(p.x)) * {WARPED};",
    }),
    "dithered clouds": ("clouds", CLOUD, {
        "branch": f"float cloud; if ({ODD}) cloud = layers(p); else cloud = layers(p.yx * 1.3);",
        "select": f"float a = layers(p), b = layers(p.yx * 1.3), cloud = {ODD} ? a : b;",
    }),
    "ridged octaves": ("clouds", OCTAVE, {
        "branch": f"float n = noise(p); if (n > 0.5) n = {RIDGE}; sum += size * n;",
        "select": f"float n = noise(p), ridge = {RIDGE}; sum += size * (n > 0.5 ? ridge : n);",
    }),
    "blurred edge": ("zoom", SAMPLE, {
        "branch": f"{SHARP} if (fragCoord.x > 0.8 * iResolution.x) fragColor = ({BLUR}) / 9.0;",
        "mix": f"{SHARP} fragColor = mix(fragColor, ({BLUR}) / 9.0, "
               "step(0.8 * iResolution.x, fragCoord.x));",
    }),
}  # fmt: skip


def unseen() -> Iterator[Case]:
    """One rewrite in a whole shader. The cost model was not fitted to these."""
    for job, (shader, old, forms) in REWRITES.items():
        code = (SHADERS / f"{shader}.glsl").read_text()
        for form, new in forms.items():
            yield placed(job, form, code, old, new, (640, 360))


SETS = {"fitted": fitted, "unseen": unseen}
