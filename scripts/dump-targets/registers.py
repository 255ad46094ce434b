"""Registers and classes, with as few units as keep overlap exact."""

import re
from collections.abc import Iterable, Iterator

from ask import ask, rows_by
from recipes import Recipe

UNKNOWN_BITS = 65535

# One of LLVM's units, or the upper part of the named register.
Atom = int | str


def natural(name: str) -> tuple[str, list[int]]:
    """Sorts x2 before x10, and keeps similar names together so that lists form runs."""
    return re.sub(r"\d+", "#", name), [int(number) for number in re.findall(r"\d+", name)]


class RegisterFile:
    def __init__(self, recipe: Recipe) -> None:
        rows = ask("registers", recipe)
        self.recipe = recipe
        self.subs, self.masks, self.classes = rows_by("sub", rows), rows_by("mask", rows), rows_by("class", rows)
        every = rows_by("reg", rows)
        self.regs = {name: every[name] for name in sorted(every, key=natural) if not re.fullmatch(recipe.omitted, name)}
        self.number = {name: number for number, name in enumerate(self.regs)}
        self.present = {name for name in self.regs if not re.fullmatch(recipe.absent, name)}
        ordered = rows_by("class", ask("classes", recipe)) if recipe.members_follow_order else {}
        for name, row in self.classes.items():
            if name in ordered:
                row["members"] = [reg for reg in row["members"] if reg in ordered[name]["order"]]
            row["members"] = [reg for reg in row["members"] if reg in self.present]
            row["allocatable"] &= bool(row["members"]) and not re.fullmatch(recipe.unsupported, name)
        self.allocatable = {name: row["members"] for name, row in self.classes.items() if row["allocatable"]}
        self.atoms = self.choose_atoms()
        self.banks = self.group_banks()
        banked = [atom for bank in self.banks for atom in bank]
        loose = sorted({atom for atoms in self.atoms.values() for atom in atoms} - set(banked), key=self.rank)
        self.unit = {atom: number for number, atom in enumerate(banked + loose)}
        assert len(self.unit) <= 128 and all(len(bank) <= 64 for bank in self.banks)

    def parts(self, reg: str) -> list[tuple[str, str]]:
        return [(sub, part) for sub, part in self.regs[reg]["parts"] if {reg, part} <= self.present]

    def choose_atoms(self) -> dict[str, set[Atom]]:
        """A unit is redundant if every register that has it also has some other particular unit."""
        modelled = {reg for members in self.allocatable.values() for reg in members}
        modelled |= {reg for reg in self.present if re.fullmatch(self.recipe.tracked, reg)}
        holders: dict[int, set[str]] = {}
        for reg in modelled:
            for unit in self.regs[reg]["units"]:
                holders.setdefault(unit, set()).add(reg)
        needed = {
            unit
            for unit, regs in holders.items()
            if not any(regs < others or (regs == others and other < unit) for other, others in holders.items())
        }
        atoms: dict[str, set[Atom]] = {}
        for reg, row in self.regs.items():
            inside = [reg, *(part for _, part in self.parts(reg))]
            uppers = {part for part in inside if re.fullmatch(self.recipe.upper, part)}
            atoms[reg] = {*needed.intersection(row["units"]), *uppers} if reg in self.present else set()
        return atoms

    def rank(self, atom: Atom) -> tuple[bool, bool, int]:
        holders = [reg for reg, atoms in self.atoms.items() if atom in atoms]
        smallest = min(holders, key=lambda reg: len(self.regs[reg]["parts"]))
        return isinstance(atom, str), bool(re.fullmatch(self.recipe.rare, smallest)), self.number[smallest]

    def group_banks(self) -> list[list[Atom]]:
        banks: list[set[Atom]] = []
        for members in self.allocatable.values():
            joined = {atom for reg in members for atom in self.atoms[reg]}
            joined = joined.union(*(bank for bank in banks if bank & joined))
            banks = [bank for bank in banks if not bank & joined] + [joined]
        return sorted((sorted(bank, key=self.rank) for bank in banks), key=lambda bank: self.rank(bank[0]))

    def runs(self, regs: Iterable[str]) -> str:
        """The registers that exist, in the order given, with `first..last` for a run."""
        runs: list[list[str]] = []
        for reg in (reg for reg in regs if reg in self.present):
            previous = runs[-1][-1] if runs else None
            if previous and self.number[reg] == self.number[previous] + 1 and natural(reg)[0] == natural(previous)[0]:
                runs[-1].append(reg)
            else:
                runs.append([reg])
        return " ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else " ".join(run) for run in runs)

    def set_runs(self, regs: Iterable[str]) -> str:
        return self.runs(sorted(regs, key=natural))

    def bits(self, reg: str) -> int:
        widths: list[int] = [row["bits"] for row in self.classes.values() if reg in row["members"]]
        return 0 if re.fullmatch(self.recipe.scalable, reg) else max(widths, default=0)

    def tuple_offsets(self) -> dict[str, int]:
        """Where each part starts, going by the names of tuples. For AArch64, LLVM says 0 for all."""
        offsets: dict[str, int] = {}
        for reg in self.regs:
            elements = reg.split("_")
            if len(elements) > 1 and set(elements) <= self.present:
                for sub, part in self.parts(reg):
                    holding = (index for index, each in enumerate(elements) if self.atoms[each] & self.atoms[part])
                    offsets[sub] = max(offsets.get(sub, 0), next(holding, 0) * self.bits(elements[0]))
        return offsets

    def lines(self) -> Iterator[str]:
        offsets = self.tuple_offsets()
        for name, row in self.subs.items():
            offset = row["offset"] or offsets.get(name, 0)
            yield f"sub {name} {min(offset, UNKNOWN_BITS)} {min(row['bits'], UNKNOWN_BITS)}"
        for reg in self.regs:
            bits = self.bits(reg)
            units = sum(1 << self.unit[atom] for atom in self.atoms[reg])
            # A group of scalable registers is only ever named whole, and has very many parts.
            parts = [] if re.fullmatch(self.recipe.scalable, reg) and len(self.atoms[reg]) > 2 else self.parts(reg)
            yield f"reg {reg} {bits} {units:x} " + " ".join(f"{sub}:{part}" for sub, part in parts)
        for bank in self.banks:
            yield f"bank {self.unit[bank[0]]} {self.unit[bank[-1]] + 1}"
        for name, row in self.masks.items():
            yield f"mask {name} {self.set_runs(row['preserved'])}"
