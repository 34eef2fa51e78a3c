"""Which files of a Rust crate use which, read from the source without compiling it.

A file uses another if it names an item that the other defines, however many re-exports lie between them.
`mod x;`, a `pub use` that the file makes no use of, comments, strings and `#[cfg(test)]` modules name
nothing. Every other `cfg` counts as true. Method calls are not followed.
"""

import graphlib
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

TOKEN = re.compile(
    r"""//[^\n]* | /\* | [bc]?r(\#*)".*?"\1 | [bc]?"(?:\\.|[^"\\])*" | b?'(?:\\.[^']*|[^'\\])'
        | '\w+ | (?:r\#)?\w+ | :: | \.\.+ | \S""",
    re.S | re.X,
)
COMMENT_EDGE = re.compile(r"/\*|\*/")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
ITEMS = {"const", "enum", "fn", "static", "struct", "trait", "type", "union"}
ROOTS = {"crate", "self", "super"}


@dataclass
class Group:
    """What stands between two brackets."""

    opener: str
    tokens: list


def words(source):
    at = 0
    while match := TOKEN.search(source, at):
        word, at = match[0], match.end()
        depth = int(word == "/*")
        while depth:
            edge = COMMENT_EDGE.search(source, at)
            depth, at = depth + (1 if edge[0] == "/*" else -1), edge.end()
        if not word.startswith(("//", "/*")):
            yield word.removeprefix("r#")


def token_trees(source):
    levels = [[]]
    for word in words(source):
        if word in CLOSERS:
            group = Group(word, [])
            levels[-1].append(group)
            levels.append(group.tokens)
        elif word in CLOSERS.values():
            levels.pop()
        else:
            levels[-1].append(word)
    return levels[0]


def flat(tokens):
    for token in tokens:
        yield from flat(token.tokens) if isinstance(token, Group) else [token]


def is_name(token):
    return isinstance(token, str) and token.isidentifier()


def use_tree(tokens, prefix=()):
    """Each name that a `use` brings in, with its path. A glob's name is `*`."""
    path, alias = prefix, None
    for before, token in zip([None, *tokens], [*tokens, ","], strict=True):
        if isinstance(token, Group):
            yield from use_tree(token.tokens, path)
            path = prefix
        elif token == ",":
            if path != prefix:
                last, path = path[-1], path[:-1] if path[-1] in ("self", "*") else path
                yield alias or (path[-1] if last == "self" else last), path
            path, alias = prefix, None
        elif before == "as":
            alias = token
        elif token not in ("::", "as", "$"):
            path += (token,)


@dataclass(eq=False)
class Module:
    file: Path
    folder: Path
    parent: "Module | None"
    # A name has several meanings where `cfg` chooses between them.
    children: dict = field(default_factory=lambda: defaultdict(list))
    imports: dict = field(default_factory=lambda: defaultdict(list))
    items: set = field(default_factory=set)
    # The words in its macros and its calls of macros, any of which may have become an item.
    generated: set = field(default_factory=set)
    macros: set = field(default_factory=set)
    called_macros: set = field(default_factory=set)
    paths: set = field(default_factory=set)

    @classmethod
    def load(cls, file, parent=None, owns_folder=True):
        module = cls(file, file.parent if owns_folder else file.with_suffix(""), parent)
        module.scan(token_trees(file.read_text()), top=True)
        return module

    def scan(self, tokens, top):
        """Notes what the tokens declare and name. `top` says that they are the module's own items."""
        at, attributes, public = 0, [], False
        while at < len(tokens):
            token, (second, third) = tokens[at], [*tokens[at + 1 : at + 3], None, None][:2]
            start, at = at, at + 1
            if token == "#" and isinstance(second, Group):
                attributes.append(list(flat(second.tokens)))
                at += 1
                continue
            if token == "pub":
                public = True
                at += isinstance(second, Group) and second.opener == "("
                continue
            if token == "mod" and is_name(second):
                self.declare(second, third, attributes)
                at += 2
            elif token == "use" and second != "<":
                at = tokens.index(";", at)
                for name, path in use_tree(tokens[start + 1 : at]):
                    self.imports[name].append(path)
                    if not public:
                        self.paths.add(path)
            elif token == "macro_rules":
                self.macros.add(third)
                self.generated.update(flat(tokens[at + 2 : at + 3]))
                at += 2
            elif token == "cfg_if" and second == "!":
                for branch in third.tokens:
                    if isinstance(branch, Group) and branch.opener == "{":
                        self.scan(branch.tokens, top)
                at += 2
            elif isinstance(token, Group):
                self.scan(token.tokens, top=False)
            elif is_name(token):
                at = self.scan_path(tokens, start, top)
            attributes, public = [], False

    def scan_path(self, tokens, start, top):
        """Notes the path that starts here, and returns where it ends."""
        end = start + 1
        while tokens[end : end + 1] == ["::"] and is_name(tokens[end + 1]):
            end += 2
        path, before = tuple(tokens[start:end:2]), tokens[start - 1] if start else None
        after, body = [*tokens[end : end + 2], None, None][:2]
        if after == "!" and isinstance(body, Group):
            self.called_macros.add(path[-1])
            self.generated.update(flat(body.tokens) if top else [])
        if is_name(before) and before in ITEMS | {"mut"} and top:
            self.items.add(path[0])
        elif before not in (".", "::", "fn", "let") and (after != ":" or len(path) > 1):
            self.paths.add(path)
        return end

    def declare(self, name, body, attributes):
        if any(it[0] == "cfg" and "test" in it and not {"not", "any"} & set(it) for it in attributes):
            return
        if isinstance(body, Group):
            inline = Module(self.file, self.folder / name, self)
            inline.scan(body.tokens, top=True)
            self.children[name].append(inline)
            return
        base = self.folder if self.parent and self.parent.file == self.file else self.file.parent
        chosen = [base / it[it.index("path") + 2].strip('"') for it in attributes if "path" in it]
        files = [(file.resolve(), True) for file in chosen]
        if not any(it[0] == "path" for it in attributes):
            usual = [(self.folder / f"{name}.rs", False), (self.folder / name / "mod.rs", True)]
            files += [it for it in usual if it[0].exists()]
        assert files, f"{self.file}: module {name} has no file"
        self.children[name] += [Module.load(file, self, owns_folder) for file, owns_folder in files]

    def all(self):
        yield self
        for children in self.children.values():
            for child in children:
                yield from child.all()

    def resolve(self, path, seen=frozenset()):
        """What a path in this module stands for: modules, and the files of this crate's other items."""
        found = {self} if path[0] in ROOTS else self.member(path[0], seen)
        for name in path[path[0] not in ROOTS :]:
            modules = {it for it in found if isinstance(it, Module)}
            # A function may share its name with a module, and only the module has members.
            if modules:
                found = {it for module in modules for it in module.step(name, seen)}
        return found

    def step(self, name, seen):
        if name == "crate":
            return self.parent.step(name, seen) if self.parent else {self}
        if name in ROOTS:
            return {self if name == "self" else self.parent}
        # What the module neither declares nor imports, a macro has made there.
        return self.member(name, seen) or (set() if name in self.imports else {self.file})

    def member(self, name, seen):
        if (self, name) in seen:
            return set()
        seen = seen | {(self, name)}
        found = set(self.children.get(name, []))
        if name in self.items or name in self.macros:
            found.add(self.file)
        for path in self.imports.get(name, []):
            # In `use x::x`, the first `x` is the child module.
            own_child = path[0] == name and name in self.children
            starts, rest = (self.children[name], ("self", *path[1:])) if own_child else ([self], path)
            found |= {it for start in starts for it in start.resolve(rest, seen)}
        if not found and name not in self.imports and (self, "*") not in seen:
            for glob in self.imports.get("*", []):
                sources = [it for it in self.resolve(glob, seen | {(self, "*")}) if isinstance(it, Module)]
                for source in sources:
                    found |= (source.step if name in source.generated else source.member)(name, seen)
        return found


def uses(root):
    """For each file of the crate whose root file this is, the other files that it uses."""
    modules = list(Module.load(root.resolve()).all())
    graph = defaultdict(set)
    for module in modules:
        used = {it for path in module.paths for it in module.resolve(path) if isinstance(it, Path)}
        by_scope = module.called_macros - module.macros - set(module.imports)
        used |= {other.file for other in modules if other.macros & by_scope}
        graph[module.file] |= used - {module.file}
    return graph


def cycle(graph):
    """A circle in a graph, in which each entry uses the next and the last is the first; or None."""
    try:
        graphlib.TopologicalSorter({user: sorted(graph[user]) for user in sorted(graph)}).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None
