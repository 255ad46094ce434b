#!/usr/bin/env python3
"""Print a C function of any size, to see how allocation scales. It is meant to be compiled, not run."""

import argparse
from collections.abc import Callable
from random import Random


class Writer:
    """Random statements over variables that stay live through the whole function."""

    def __init__(self, variables: int) -> None:
        self.rng = Random(0)
        self.names = [f"x{index}" for index in range(variables)]

    def variable(self) -> str:
        return self.rng.choice(self.names)

    def update(self) -> str:
        result, left, right = self.rng.sample(self.names, 3)
        return f"{result} ^= ({left} << {self.rng.randint(1, 31)}) - {right};"

    def call(self) -> str:
        return f"{self.variable()} += outside({self.variable()});"

    def straight(self, _: int) -> str:
        return self.update()

    def diamond(self, _: int) -> str:
        return f"if (device > 7) {{ {self.call()} }} else {{ {self.update()} }}"

    def loop_nest(self, index: int) -> str:
        body = ""
        for _ in range(1 + index % 3):
            body = f"do {{ {self.update()} {body} {self.update()} }} while (device);"
        return body

    def case(self, index: int) -> str:
        outputs = " ".join(f"device = {self.variable()} + {index + 1};" for _ in range(5))
        return f"case {index}: {self.call() if index % 13 == 0 else ''} {outputs} {self.update()} continue;"

    def wide_constants(self, _: int) -> str:
        mask, before, after = (f"{(0x9E3779B97F4A7C15 * self.rng.randint(1, 60)) % 2**64}ull" for _ in range(3))
        name = self.variable()
        return f"if (device & {mask}) {name} = outside({name} + {before}) ^ {after};"


# For each shape: its live variables, its repeated part, and the text around the parts.
SHAPES: dict[str, tuple[int, Callable[[Writer, int], str], str]] = {
    "straight": (48, Writer.straight, "%s"),
    "diamonds": (30, Writer.diamond, "%s"),
    "loops": (24, Writer.loop_nest, "%s"),
    "switch": (24, Writer.case, "while (1) { switch (device) {\n%s\n} break; }"),
    "constants": (4, Writer.wide_constants, "%s"),
}


def source(shape: str, parts: int) -> str:
    variables, part, frame = SHAPES[shape]
    writer = Writer(variables)
    lines = [
        "extern volatile unsigned long long device;",
        "unsigned long long outside(unsigned long long);",
        "void large(void) {",
        *(f"unsigned long long {name} = device;" for name in writer.names),
        frame % "\n".join(part(writer, index) for index in range(parts)),
        *(f"device = {name};" for name in writer.names),
        "}",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("parts", type=int, help="how many statements, diamonds, loop nests or cases")
    arguments = parser.parse_args()
    print(source(arguments.shape, arguments.parts), end="")
