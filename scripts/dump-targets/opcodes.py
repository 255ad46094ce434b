"""Opcode shapes, and the folds that are safe to apply without looking at the instruction's immediates."""

import re

from ask import Row, ask
from registers import RegisterFile

X86_SLOT_ADDRESS = ["slot", [1], "none", [0], "none"]
X86_IMMEDIATE_BYTES = [0, 1, 1, 1, 2, 2, 4, 4, 4, 8]
X86_FIRST_FORM_WITH_MODRM = 18
ALIGNED_MOVE = re.compile(r"V?MOV(AP[SD]|DQA)")
# A vector or mask store is trusted to fill its slot only if it is a plain move or extraction.
FULL_STORE = re.compile(r"V?(MOV(APS|APD|UPS|UPD|DQA|DQU)|EXTRACT[FI]).*rri?(_REV)?|KMOV[WDQ].*")


def describe_x86(row: Row, opcodes: dict[str, Row]) -> None:
    """Adds what LLVM keeps in x86's own flags: the size, and the words of the encoding."""

    def field(shift: int, width: int) -> int:
        return int(row["target-flags"]) >> shift & (1 << width) - 1

    form, size_16, prefix, opcode_map, wide = field(0, 7), field(7, 2) == 1, field(11, 2), field(13, 4), field(17, 1)
    encoding, lock_or_repeat, immediate = field(29, 2), field(25, 1) + field(26, 1), X86_IMMEDIATE_BYTES[field(18, 4)]
    classes, words = [operand["class"] for operand in row["operands"]], []
    segments = (position for position, name in enumerate(classes) if name == "segment_reg" and position >= 4)
    if (segment := next(segments, None)) is not None:
        row["operands"][segment - 3]["scale"] = True
        words += [f"address:{segment - 4}"] + ["immediate"] * (segment < len(classes) - 1)
    if encoding == 0:
        head = size_16 + (prefix != 0) + lock_or_repeat + wide + min(opcode_map, 2)
        words += ["rex"] * (not wide)
    elif encoding == 1 and opcode_map == 1 and not wide:
        head = 2
        words += ["vex"]
    else:
        head = 4 if encoding == 3 else 3
    narrow = re.sub(r"i(32)?(?=$|_)", "i8", row["opcode"])
    if immediate > 1 and narrow != row["opcode"] and narrow in opcodes:
        words += ["|", str(immediate - 1), "imm:-128..127"]
    if form == 0:
        words = [word for word in words if word.startswith("address")]
    else:
        row["bytes"] = head + 1 + (form >= X86_FIRST_FORM_WITH_MODRM) + immediate
    row["encoding"] = ",".join(words)


def operand_text(operand: Row) -> str:
    marks = [key[0] for key in ("early", "predicate", "address", "scale") if operand.get(key)]
    return ":".join([operand["class"], *marks, *([str(operand["tied"])] if operand["tied"] >= 0 else [])])


def shape(row: Row, file: RegisterFile, commute: Row | None, spill_code: bool) -> str:
    fields = {
        "defs": row["defs"],
        "bytes": row["bytes"],
        "operands": ",".join(map(operand_text, row["operands"])),
        "writes": ",".join(reg for reg in row["writes"] if reg in file.regs),
        "reads": ",".join(reg for reg in row["reads"] if reg in file.regs),
        "commute": commute and ",".join(map(str, commute["positions"])),
        "encoding": row.get("encoding"),
    }
    flags = row["flags"] + ["SPILL_CODE"] * spill_code
    return " ".join(flags + [f"{key}={value}" for key, value in fields.items() if value])


def layout(row: Row, old: Row) -> tuple[str, list[int | str]] | None:
    """The new opcode and operands, if every immediate tried gave the same ones."""
    immediates = [position for position, operand in enumerate(old["operands"]) if operand["class"] == "-"]
    layouts = set()
    for tried, (opcode, *operands) in row["results"]:
        start = operands.index("slot")
        if operands[start : start + 5] != X86_SLOT_ADDRESS or "none" in operands[start + 5 :]:
            return None
        operands[start : start + 5] = ["m"]
        new = [position for position, operand in enumerate(operands) if isinstance(operand, list)]
        if len(new) == len(immediates) and all(operands[position] == [tried] for position in new):
            for position, original in zip(new, immediates, strict=True):
                operands[position] = original
        elif operands == ["m", [0]] and not immediates:
            operands[1] = "#0"
        else:
            return None
        layouts.add((opcode, *operands))
    opcode, *operands = layouts.pop()
    return None if layouts else (opcode, operands)


def keeps_constraints(old: Row, new: Row, operands: list[int | str], file: RegisterFile) -> bool:
    """Whether whatever registers suit the old instruction suit the new one."""
    spread = [each for operand in operands for each in ([None] * 5 if operand == "m" else [operand])]
    if len(spread) != len(new["operands"]) or any(set(new[key]) - set(old[key]) for key in ("writes", "reads")):
        return False
    for origin, after in zip(spread, new["operands"], strict=True):
        if isinstance(origin, int) and (before := old["operands"][origin])["class"] != "-":
            allowed = file.classes.get(after["class"], {}).get("members", ())
            tied_to = spread[after["tied"]] if after["tied"] >= 0 else -1
            if not set(file.classes[before["class"]]["members"]) <= set(allowed):
                return False
            if tied_to not in (-1, before["tied"]) or after["early"] > before["early"]:
                return False
    return True


def fold_line(row: Row, opcodes: dict[str, Row], file: RegisterFile, only_for_size: bool) -> str | None:
    old = opcodes[row["fold"]]
    folded = layout(row, old)
    # A tail call reads its address after the frame is gone.
    if not folded or "RETURN" in old["flags"] or not keeps_constraints(old, opcodes[folded[0]], folded[1], file):
        return None
    first = row["positions"][0]
    tied = [position for position, operand in enumerate(old["operands"]) if operand["tied"] == first]
    positions, stores = row["positions"] + tied, first < old["defs"]
    left = {position for position in range(len(old["operands"])) if position not in positions}
    class_name = old["operands"][first]["class"]
    if left != {operand for operand in folded[1] if isinstance(operand, int)}:
        return None
    if stores and class_name.startswith(("vr", "vk")) and not FULL_STORE.fullmatch(row["fold"]):
        return None
    loads, flags = not stores or bool(tied), opcodes[folded[0]]["flags"]
    # LLVM fails to mark a few memory forms, and its verifier then rejects their memory operands.
    if (loads and "LOAD" not in flags) or (stores and "STORE" not in flags):
        return None
    access = "r" * loads + "w" * stores + "s" * only_for_size
    size = file.classes[class_name]["bytes"]
    # LLVM folds a plain 512-bit move into its aligned spill code, whatever the slot's alignment.
    align = size if ALIGNED_MOVE.match(folded[0]) else row["align"]
    words = [row["fold"], ",".join(map(str, positions)), folded[0], access, size]
    return " ".join(map(str, [*words, align, *folded[1]]))


def fold_lines(opcodes: dict[str, Row], file: RegisterFile) -> set[str]:
    """The folds that are the same with few features and with many, and so need none of their own."""

    def probed(features: str) -> set[str]:
        condition = f"{features} stackrealign="
        for_speed = {(row["fold"], *row["positions"]) for row in ask("folds", file.recipe, condition)}
        rows = ask("folds", file.recipe, f"{condition} minsize")
        lines = (fold_line(row, opcodes, file, (row["fold"], *row["positions"]) not in for_speed) for row in rows)
        return set(filter(None, lines))

    return probed("") & probed(file.recipe.fold_features) if file.recipe.fold_features else set()
