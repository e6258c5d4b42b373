"""Shows a function that a class takes by assignment, as in `embed = embedding.embed`, as a method.

The features give the loaded model its methods in this way. A static reader would see only
attributes, without signatures or docstrings.
"""

from typing import Any

import griffe


class AssignedMethods(griffe.Extension):
    """Replaces each such attribute with a method, or with a documented property."""

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        """Griffe calls this for each class, once the whole package is read."""
        for name, member in list(cls.members.items()):
            if not isinstance(member, griffe.Attribute):
                continue
            value = member.value
            if isinstance(value, griffe.ExprCall) and value.canonical_path == "property":
                if getter := _function(value.arguments[0], cls):
                    member.docstring, member.annotation = getter.docstring, getter.returns
                    member.value, member.labels = None, {"property"}
            elif function := _function(value, cls):
                cls.set_member(name, _as_method(function, name, member.lineno))


def _function(expression: Any, cls: griffe.Class) -> griffe.Function | None:
    """The function that `module.name` stands for in the body of a class, if it is one of ours."""
    if not isinstance(expression, griffe.ExprAttribute):
        return None
    # The name is looked up in the module, as the class may have a member of the same name.
    module, _, name = str(expression).partition(".")
    try:
        found = cls.modules_collection[f"{cls.module.imports[module]}.{name}"]
    except KeyError:
        return None
    return found if isinstance(found, griffe.Function) else None


def _as_method(function: griffe.Function, name: str, line: int | None) -> griffe.Function:
    _, *parameters = function.parameters
    return griffe.Function(
        name,
        lineno=line,
        parameters=griffe.Parameters(griffe.Parameter("self"), *parameters),
        returns=function.returns,
        docstring=function.docstring,
    )
