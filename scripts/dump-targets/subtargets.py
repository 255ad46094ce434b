"""The facts that depend on the function: orders, spill code, saved lists and features."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ask import Row, ask, rows_by
from registers import RegisterFile

# The text of a statement, by its keyword and class.
ClassFacts = dict[tuple[str, str], str]


class Subtargets:
    def __init__(self, file: RegisterFile, opcodes: dict[str, Row]) -> None:
        self.file, self.recipe, self.opcodes = file, file.recipe, opcodes
        self.function = ask("function", self.recipe)[0]
        self.features = ask("features", self.recipe)
        self.spills: dict[str, str] = {}
        self.spill_opcodes: set[str] = set()

    def usable(self, name: str) -> set[str]:
        members = set(self.file.allocatable[name])
        return members - set(self.function["reserved"]) or members

    def spill_template(self, text: str, row: Row) -> str | None:
        """None unless the instruction moves all of any register of the class: LLVM improvises for odd ones."""
        reg = row["reg"]
        holes = {part: sub for sub, part in self.file.parts(reg)} | {reg: "reg"}
        text = re.sub(r"%stack\.\d+", "{slot}", text.replace("undef ", ""))
        text = re.sub(r"\$(\w+)", lambda found: f"{{{holes[found[1]]}}}" if found[1] in holes else found[0], text)
        defs, _, rest = text.rpartition(" = ")
        opcode, _, uses = rest.partition(" ")
        operands = [operand for operand in f"{defs}, {uses}".split(", ") if operand and "implicit" not in operand]
        for operand, info in zip(operands, self.opcodes[opcode]["operands"], strict=False):
            allowed = self.file.classes.get(info["class"], {}).get("members", ())
            if operand == "{reg}" and not self.usable(row["spill"]) <= set(allowed):
                return None
        moved = [part for part, hole in holes.items() if f"{{{hole}}}" in ", ".join(operands)]
        covered = {atom for part in moved for atom in self.file.atoms[part]}
        return text if covered == self.file.atoms[reg] else None

    def spill_name(self, row: Row) -> str | None:
        if len(row["code"]) != 2 or row["reg"] not in self.file.present:
            return None
        load, store = (self.spill_template(text, row) for text in row["code"])
        if not load or not store:
            return None
        opcodes = [text.rpartition(" = ")[2].split()[0] for text in (load, store)]
        self.spill_opcodes.update(opcodes)
        size = self.file.classes[row["spill"]]["bytes"]
        name, text = f"{opcodes[1]}.{size}", f"{size} {row['align']} {load} | {store}"
        while self.spills.setdefault(name, text) != text:
            name += "'"
        return name

    def class_facts(self, condition: str) -> ClassFacts:
        rows, classes = ask("classes", self.recipe, f"{condition} no-realign-stack="), self.file.classes
        probed = {
            name: self.spill_name(row) for name, row in rows_by("spill", rows).items() if name in self.file.allocatable
        }
        facts: ClassFacts = {}
        for name, row in rows_by("class", rows).items():
            if name in self.file.allocatable:
                same_size = [
                    other for other in probed if probed[other] and classes[other]["bytes"] == classes[name]["bytes"]
                ]
                borrowed = (probed[other] for other in same_size if self.usable(name) <= self.usable(other))
                facts["order", name] = self.file.runs(row["order"])
                facts["widest", name] = row["widest"] if row["widest"] != name else "-"
                facts["spill-with", name] = probed.get(name) or next(borrowed, None) or "-"
        return facts

    def class_lines(self) -> Iterator[str]:
        base = self.class_facts("")
        for name, row in self.file.classes.items():
            shape = f"{row['bytes']} {row['align']} {row['priority']}" if row["allocatable"] else "0 0 -"
            widest, spill = base.get(("widest", name), "-"), base.get(("spill-with", name), "-")
            yield f"class {name} {shape} {widest} {spill} {self.file.runs(row['members'])}"
        for name, members in self.file.allocatable.items():
            if base["order", name] != self.file.runs(members):
                yield f"order {name} {base['order', name]}"
        for chain in map(str.split, self.recipe.class_chains):
            before = base
            for condition in (" ".join(chain[: end + 1]) for end in range(len(chain))):
                after = self.class_facts(condition)
                yield f"when {condition}"
                yield from (f"{key[0]} {key[1]} {text}" for key, text in after.items() if text != before[key])
                before = after
        yield from (f"spill {name} {text}" for name, text in sorted(self.spills.items()))

    def function_lines(self) -> Iterator[str]:
        runs, recipe = self.file.runs, self.recipe
        yield "when"
        yield f"saved {runs(self.function['saved'])}"
        yield f"constant {runs(self.function['constant'])}"
        yield f"costly {self.file.set_runs(self.function['costly'])}"
        yield f"option first-saved-use-cost {self.function['first-saved-use-cost']}"
        for condition in recipe.saved_conditions:
            yield f"when {condition}"
            yield f"saved {runs(ask('function', recipe, condition)[0]['saved'])}"
        for condition in recipe.costly_conditions:
            yield f"when {condition}"
            yield f"costly {self.file.set_runs(ask('function', recipe, condition)[0]['costly'])}"
        for feature in rows_by("feature", self.features):
            if (reg := feature.removeprefix("reserve-")) != feature and reg in self.file.regs:
                yield f"when {feature}"
                yield f"reserve {reg}"

    def limit_lines(self, main_class: str) -> Iterator[str]:
        if self.recipe.limit_name:
            for reg in self.file.allocatable[main_class]:
                spelt = reg if "+" in self.recipe.limit_name else reg.upper()
                yield f"limit-as {reg} {self.recipe.limit_name.format(spelt)}"

    def feature_lines(self, tested: set[str]) -> Iterator[str]:
        """Which of the features that some rule tests follow from each arch, CPU and feature."""
        direct = {name: row["features"] for name, row in rows_by("feature", self.features).items()}

        def closure(features: list[str]) -> set[str]:
            return set(features).union(*(closure(direct[feature]) for feature in features))

        def listed(features: set[str]) -> str:
            return " ".join(sorted(features & tested))

        implied = {name: closure(features) for name, features in direct.items()}
        for arch in self.recipe.arches:
            row = ask("features", replace(self.recipe, triple=f"{arch}-none-eabi", features=""))[0]
            yield f"arch {arch} {listed(set(row['features']))}"
        for name, row in rows_by("cpu", self.features).items():
            if name != "generic":
                yield f"cpu {name} {listed(set(row['features']).union(*(implied[each] for each in row['features'])))}"
        for name in direct:
            if implies := listed(implied[name]):
                yield f"implies {name} {implies}"
            if implied_by := listed({other for other in direct if name in implied[other]}):
                yield f"implied-by {name} {implied_by}"
