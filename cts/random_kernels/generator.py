"""Derives a kernel from a seed, and makes smaller kernels of it."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from grammar import DECLARATIONS, FORMS, LEAVES, WRAPPERS, Declaration, Form
from launch import LANES, SHARED_BYTES

HOLE = re.compile(r"\$(\w+)(?::(\w+))?")
WORD = re.compile(r"\b[A-Z]+\b|(?<=_)ID\b|\bNAME(?=_)")
NARROW = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
STATEMENTS = ("statement", "collective")
MOST_RECORD_BYTES = 32


@dataclass
class Node:
    """A filled hole."""

    kind: str
    type: str
    parts: list[str | Node]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def children(self) -> list[Node]:
        return [part for part in self.parts if isinstance(part, Node)]


@dataclass
class Kernel:
    seed: int
    body: Node
    # Each name comes after those that its declaration uses.
    declarations: dict[str, Declaration] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"kernel_{self.seed}"

    @property
    def parameters(self) -> list[str]:
        """Unused ones stay, so that the others keep their arguments in a smaller kernel."""
        own = [each.parameter for each in self.declarations.values() if each.parameter]
        return ["Results* out", "const u64* in", "void* null", *own]

    def __str__(self) -> str:
        body = str(self.body)
        used: list[Declaration] = []
        text = body
        for name, declaration in reversed(self.declarations.items()):
            if re.search(rf"\b{name}\b", text) or name.startswith("Record"):
                used.insert(0, declaration)
                text += "".join(declaration)
        lines = [
            *(each.outside for each in used),
            f"HALYARD_KERNEL({self.name}, {', '.join(self.parameters)}) {{",
            "const u32 lane = hk::LocalId().x, id = hk::WorkgroupId().x * kLanes + lane, i = lane;",
            "int fuel = 9;\nu64 hash = 0;",
            *(each.inside for each in used),
            body,
            *(f"hash = hash * 33 + {each.result};" for each in used if each.result),
            "out->hashes[id] = hash;\n}\n",
        ]
        return "\n".join(filter(None, lines))

    def shrink(self, still_fails: Callable[[], bool], node: Node | None = None) -> None:
        """Tries smaller parts from the top down, and keeps those with which the kernel fails."""
        node = node or self.body
        parts = node.parts
        for replacement in list(replacements(node)):
            node.parts = replacement
            if still_fails():
                break
            node.parts = parts
        for child in node.children():
            self.shrink(still_fails, child)


def replacements(node: Node) -> Iterator[list[str | Node]]:
    """Yields shorter parts that are as safe as the node's own."""
    if node.kind in STATEMENTS:
        if str(node) != ";":
            yield [";"]
        for child in node.children():
            # Without its own loop, a `break` could leave one that has barriers.
            if child.kind in STATEMENTS and not re.search("break;|continue;", str(child)):
                yield [child]
        return
    if node.kind in ("int", "bool") and len(node.children()) > 1:
        yield [f"{node.type if node.kind == 'int' else 'bool'}(1)"]
    for child in node.children():
        if (child.kind, child.type) == (node.kind, node.type):
            yield [child]


def bits(type_name: str) -> int:
    return int(type_name[1:])


class Generator:
    """Each kernel has a few types and about half of the forms, so that those meet often."""

    def __init__(self, seed: int, without: str | None) -> None:
        self.random = random.Random(seed)
        self.without = re.compile(without or "(?!)")
        self.kernel = Kernel(seed, Node("collective", "", []))
        self.names: dict[tuple[str, str], list[str]] = {}
        self.enabled: dict[str, bool] = {}
        self.count = 0
        self.shared_bytes = 0

        self.narrow = self.random.sample(NARROW, 2)
        wide = self.allowed("i128", "u128") if self.random.random() < 0.1 else []
        self.integers = self.narrow + ([self.random.choice(wide)] if wide else [])
        self.elements = self.random.choices(NARROW, k=self.random.choice([1, 1, 2]))
        self.atomic = self.random.choice(["i32", "u32", "u32", "u64"])
        self.floats = self.random.choices(self.allowed("f16", "f32", "f32", "f64") or ["f32"], k=2)
        self.vectors = self.random.choices(["u8x4", "u16x4", "u32x4"], k=2)
        self.record = f"Record{seed}"
        # The type, the length if it is an array, and the accessor of each member.
        self.members: list[tuple[str, int, str]] = []
        self.is_union = self.random.random() < 0.25
        self.declare_record()

    def allowed(self, *types: str) -> list[str]:
        return [name for name in types if not self.without.search(name)]

    def declare_record(self) -> None:
        lines, hashed = [], []
        for index in range(self.random.randint(1, 4)):
            name, kind = f"m{index}", self.random.choice(NARROW)
            shape = "array" if self.is_union else self.random.choice(["array", "bits", "plain"])
            length = 0
            if shape == "array":
                most = 64 // bits(kind)
                length = 2 * most if self.is_union else self.random.randint(1, most)
                lines.append(f"{kind} {name}[{length}];")
                hashed += [f"{name}[{element}]" for element in range(length)]
                name += f"[$int:u32 % {length}]"
            else:
                width = self.random.randint(1, bits(kind))
                if shape == "bits" and width == 1:
                    kind = "bool"
                lines.append(f"{kind} {name} : {width};" if shape == "bits" else f"{kind} {name};")
                hashed.append(name)
            self.members.append((kind, length, name))
        if self.is_union:
            hashed = hashed[: self.members[0][1]]
        head = self.random.choice(["", "__attribute__((packed)) "])
        total = " + ".join(f"u64({name}) * {2 * n + 1}" for n, name in enumerate(hashed))
        self.kernel.declarations[self.record] = Declaration(
            outside=f"{'union' if self.is_union else 'struct'} {head}{self.record} {{\n"
            f"{' '.join(lines)}\nu64 Hash() const {{ return {total}; }}\n}};"
        )

    def number(self, type_name: str) -> str:
        """Returns a literal that is often at an edge of the type's range."""
        width = 1 if type_name == "bool" else min(bits(type_name), 64)
        edge = (1 << self.random.choice([0, width - 1, self.random.randrange(width)])) - 1
        value = self.random.choice(
            [self.random.randrange(10), self.random.getrandbits(width), edge, edge + 1, ~edge]
        )
        return hex(value % (1 << width))

    def initializer(self, type_name: str, constant: bool) -> str:
        if type_name != self.record:
            if constant:
                return f"{type_name}({self.number(type_name)})"
            return "$bool" if type_name == "bool" else f"$int:{type_name}"
        values = []
        for kind, length, _ in self.members[: 1 if self.is_union else None]:
            given = ", ".join(self.initializer(kind, constant) for _ in range(min(length, 3) or 1))
            values.append(f"{{{given}}}" if length else given)
        return f"{{{', '.join(values)}}}"

    def bind(self, asked: str, name: str = "") -> Words:
        self.count += 1
        return Words(self, {"T": asked, "R": self.record, "ID": str(self.count), "NAME": name})

    def choose_word(self, word: str, words: Words) -> str:
        """Returns the text for one of the grammar's words, or the word if it is plain C++."""
        choices = {
            "U": self.integers,
            "N": self.narrow,
            "A": [self.atomic],
            "F": self.floats,
            "G": self.floats,
            "V": self.vectors,
            "W": self.vectors,
            "I": self.elements,
            "E": [*self.elements, self.elements[0], self.record],
            "K": [str(number) for number in range(32)],
            "FIELD": [accessor for _, _, accessor in self.members],
        }
        if word in choices:
            return self.random.choice(choices[word])
        if word in ("UT", "UU", "UN"):
            return f"u{bits(words[word[1]])}"
        if word == "ST":
            return f"i{bits(words['T'])}"
        if word == "WT":
            return f"u{max(32, bits(words['T']))}"
        if word == "NUMBER":
            return self.number(words["T"])
        if word == "MEMBERS":
            return self.initializer(self.record, constant=False)
        if word == "ELEMENTS":
            count = self.random.choice([0, 3, 7, 7])
            return ", ".join(self.initializer(words["T"], constant=True) for _ in range(count))
        return str(self.shared_bytes) if word == "OFFSET" else word

    def name(self, kind: str, type_name: str) -> str:
        """Returns a variable of the kind, which it declares unless one is reused."""
        names = self.names.setdefault((kind, type_name), [])
        if len(names) == 2 or (names and self.random.random() < 0.6):
            # Mostly the two take turns, so that a choice is seldom between a name and itself.
            if self.random.random() < 0.8:
                names.reverse()
            return names[-1]
        # A variable at global scope needs a name that no other kernel has.
        name = f"{kind}{self.count}_{self.kernel.seed}"
        words = self.bind(type_name, name)
        classes = {"b": "bool", "f": "float", "R": "record"}
        options = DECLARATIONS.get(f"{classes.get(type_name[0])} {kind}", DECLARATIONS[kind])
        options = [each for each in options if not self.without.search("".join(each))]
        shared_bytes = 0
        if kind.startswith("common"):
            size = MOST_RECORD_BYTES if type_name == self.record else bits(type_name) // 8
            shared_bytes = LANES * 16 * size
        if self.shared_bytes + shared_bytes > SHARED_BYTES:
            options = [each for each in options if "lane" not in each.inside]
        chosen = self.random.choice(options)
        texts = [words.replace(text) for text in chosen]
        if "lane" in chosen.inside:
            self.shared_bytes += shared_bytes
        declaration = Declaration(*(str(self.fill("", type_name, text, 0, ())) for text in texts))
        self.kernel.declarations[name] = declaration
        names.append(name)
        return name

    def derive(self, kind: str, type_name: str, size: float, exits: tuple[str, ...]) -> Node:
        """Fills a hole with about `size` forms."""
        if kind == "value":
            kind = "record" if type_name == self.record else "int"
        if kind in DECLARATIONS:
            return Node(kind, type_name, [self.name(kind, type_name)])
        if kind == "exit":
            return self.fill("statement", "", self.random.choice(exits or (";",)), 0, ())

        # A statement that is too small for control flow is an assignment.
        least = 7 if kind in STATEMENTS else 1
        forms = self.usable(FORMS.get(kind, []), size) if size >= least else []
        forms = forms or [form for form in LEAVES[kind] if not self.without.search(form.text)]
        form = self.random.choices(forms, [form.weight for form in forms])[0]
        words = self.bind(type_name)
        own = tuple(map(words.replace, form.exits))
        exits = own if own and own[0].startswith("return") else exits + own
        text = words.replace(WRAPPERS.get(kind, "@").replace("@", form.text))
        return self.fill(kind, type_name, text, size - 1, exits)

    def usable(self, forms: list[Form], size: float) -> list[Form]:
        for form in forms:
            if form.text not in self.enabled:
                wanted = form.weight >= 10 or self.random.random() < 0.6
                self.enabled[form.text] = wanted and not self.without.search(form.text)
        forms = [form for form in forms if self.enabled[form.text]]
        # A large statement is better spent on control flow than on one huge expression.
        nested = [form for form in forms if re.search(r"\$(statement|collective)", form.text)]
        return nested if nested and size > 12 else forms

    def fill(
        self, kind: str, type_name: str, text: str, size: float, exits: tuple[str, ...]
    ) -> Node:
        """Shares the size out among the holes in the text, and fills them."""
        holes = list(HOLE.finditer(text))
        weights = [
            self.random.uniform(0.3, 1)
            * (6 if hole[1] in STATEMENTS else 0.001 if hole[1] in DECLARATIONS else 1)
            for hole in holes
        ]
        node, end = Node(kind, type_name, []), 0
        for hole, weight in zip(holes, weights, strict=True):
            share = size * weight / sum(weights)
            child = self.derive(hole[1], hole[2] or type_name, share, exits)
            node.parts += [text[end : hole.start()], child]
            end = hole.end()
        node.parts.append(text[end:])
        return node


@dataclass
class Words:
    """The replacements of the grammar's words in one form, each chosen when it is first used."""

    generator: Generator
    chosen: dict[str, str]

    def __getitem__(self, word: str) -> str:
        if word not in self.chosen:
            self.chosen[word] = self.generator.choose_word(word, self)
        return self.chosen[word]

    def replace(self, text: str) -> str:
        return WORD.sub(lambda match: self[match[0]], text)


def generate(seed: int, size: int, without: str | None = None) -> Kernel:
    """Returns a kernel of about `size` forms, none of which matches the pattern `without`."""
    generator = Generator(seed, without)
    # An invocation may only return once no barrier is left.
    leave = ("{ out->hashes[id] = $int:u64; return; }",)
    share = generator.random.choice([0.3, 0.7, 1])
    parts = generator.kernel.body.parts
    parts.append(generator.derive("collective", "", size * share, ()))
    if share < 1:
        parts += ["\n", generator.derive("statement", "", size * (1 - share), leave)]
    return generator.kernel
