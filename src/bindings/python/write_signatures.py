"""write_signatures.py STUBS: prints the C++ source of `stub_signatures`, so that help() shows the stubs."""

import ast
import copy
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

STUBS = ast.parse(Path(sys.argv[1]).read_text())
ALIASES = {
    ast.unparse(node.target): ast.unparse(node.value)
    for node in STUBS.body
    if isinstance(node, ast.AnnAssign) and node.value
}


def spelt_out(annotation: str) -> str:
    return re.sub(r"\w+", lambda word: spelt_out(ALIASES[word[0]]) if word[0] in ALIASES else word[0],
                  annotation)


def functions_in(body: list[ast.stmt]) -> dict[str, ast.FunctionDef]:
    """Properties are left out."""
    found = {}
    for node in body:
        if isinstance(node, ast.FunctionDef) and not node.decorator_list:
            found[node.name] = node
        elif isinstance(node, ast.Assign):
            found[ast.unparse(node.targets[0])] = found[ast.unparse(node.value)]
    return found


def describe(function: ast.FunctionDef) -> tuple[str, str]:
    """Its parameters, which `inspect` reads only without their types, and those types."""
    parameters = copy.deepcopy(function.args)
    types = []
    for each in ast.walk(parameters):
        if isinstance(each, ast.arg) and each.annotation:
            types.append(f"{each.arg}: {spelt_out(ast.unparse(each.annotation))}")
            each.annotation = None
    if function.returns and ast.unparse(function.returns) != "None":
        types.append(f"-> {spelt_out(ast.unparse(function.returns))}")
    return ast.unparse(parameters), "\n".join(types)


def rows() -> Iterator[tuple[str, str, str, str]]:
    classes = {node.name: node.body for node in STUBS.body if isinstance(node, ast.ClassDef)}
    for owner, body in {"": STUBS.body, **classes}.items():
        for name, function in functions_in(body).items():
            yield (owner, name, *describe(function))
    for owner, body in classes.items():
        if attributes := [ast.unparse(node) for node in body if isinstance(node, ast.AnnAssign)]:
            yield owner, "", "", "\n".join(attributes)


print('#include "bindings/python/signatures.hpp"\n')
print("std::vector<fpgacm::python::Signature> fpgacm::python::stub_signatures() {")
print("  return {", *(f"    {{{json.dumps(row)[1:-1]}}}," for row in rows()), "  };\n}", sep="\n")
