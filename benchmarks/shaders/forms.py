"""One job written as a branch, a select and a mix, for several sides and conditions."""

from collections.abc import Iterator
from itertools import product

SIZE = (512, 512)

FUNCTIONS = """
float little(float x) { return x * 0.5 + 0.25; }
float other(float x) { return 0.75 - x * 0.5; }
float rounds(float x, float k) { return x * (x * (x * (x * (x * 0.1 + k) + 0.1) - k) + 0.2) + k; }
float twice(float x, float k) { return rounds(rounds(x, k), k + 0.01); }
float much(float x, float k) { return twice(twice(twice(twice(x, k), k + 0.02), k + 0.04), k + 0.06); }
float waves(float x) { return sin(cos(sin(exp2(sin(cos(3.0 * x)))))); }
float hash(float n) { return fract(sin(n) * 437.585); }
float noise(float x) { return mix(hash(floor(x)), hash(floor(x) + 1.0), smoothstep(0.0, 1.0, fract(x))); }
float layers(float x) { return 0.5 * noise(7.0 * x) + 0.25 * noise(15.0 * x) + 0.125 * noise(31.0 * x); }
"""  # noqa: E501

SIDES = {
    "little, little": ("little(x)", "other(x)"),
    "short, little": ("rounds(x, 0.2)", "other(x)"),
    "much, little": ("much(x, 0.2)", "other(x)"),
    "much, much": ("much(x, 0.2)", "much(x, 0.1)"),
    "special, little": ("waves(x)", "other(x)"),
    "noise, little": ("layers(x)", "other(x)"),
}

# Each gives a number that is compared with a limit, which creeps so that the test stays in the loop.
CONDITIONS = {
    "halves": "uv.x",
    "rarely": "uv.x + 0.4",
    "checked": "mod(floor(fragCoord.x) + floor(fragCoord.y), 2.0)",
}

FORMS = {
    "branch": "if (place < limit) x = {0}; else x = {1};",
    "select": "float a = {0}, b = {1}; x = place < limit ? a : b;",
    "mix": "x = mix({1}, {0}, step(place, limit));",
}

MAIN = """
void mainImage(out vec4 fragColor, in vec2 fragCoord) {{
    vec2 uv = fragCoord / iResolution.xy;
    float place = {condition}, limit = 0.5, x = uv.y;
    for (int trip = 0; trip < int(iResolution.y) / 8; trip++) {{
        {choice}
        limit += 1e-6;
    }}
    fragColor = vec4(x);
}}
"""


def cases() -> Iterator[tuple[str, str, str, str]]:
    """Sides, condition, form and code."""
    for sides, condition, form in product(SIDES, CONDITIONS, FORMS):
        choice = FORMS[form].format(*SIDES[sides])
        main = MAIN.format(condition=CONDITIONS[condition], choice=choice)
        yield sides, condition, form, FUNCTIONS + main
