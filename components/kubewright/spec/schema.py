"""The spec as JSON Schemas, for editors. The tables in docs/configuration.md are made from them too."""

import ast
import inspect
import re
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from kubewright.spec.model import SECRET_KEYS, NodeEntry, Spec
from kubewright.spec.parse import NAMESPACE
from kubewright.spec.pins import VersionPins
from kubewright.spec.section import Section
from kubewright.spec.versions import PROPOSED, defaults_for

Schema = dict[str, Any]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_SECRET = {"type": "object", "properties": {"secure": {"type": "string"}}, "required": ["secure"]}
_PROVIDER = {
    "vsphere:vsphereServer": {"type": "string", "description": "vCenter's name or address."},
    "vsphere:user": {"type": "string", "description": "The account that makes the VMs."},
    "vsphere:password": _SECRET | {"description": "Set it with `pulumi config set --secret`."},
}


def _meanings(section: type) -> dict[str, str]:
    """The docstring under each field. pydantic would read them at every start, which takes too long."""
    found = {}
    for base in reversed([base for base in section.__mro__ if issubclass(base, Section)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        section, made = schema["cls"], super().model_schema(schema)
        meanings = _meanings(section)
        made.pop("description", None)
        for name, field in section.model_fields.items():
            key = made["properties"][field.alias]
            key["markdownDescription"] = meanings[name]
            key["description"] = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", meanings[name])
            if section is VersionPins:
                key["default"] = defaults_for(PROPOSED)[field.alias]
        # An address alone stands for a node.
        return made | {"type": ["object", "string"]} if section is NodeEntry else made


def spec() -> Schema:
    """As the library takes it."""
    return _DIALECT | Spec.model_json_schema(schema_generator=_Generator)


def stack_file() -> Schema:
    """It finds unknown keys and wrong types. `kubewright check` finds the rest."""
    whole = spec()
    own = {
        NAMESPACE + name: _SECRET | {"description": key["description"]} if name in SECRET_KEYS else key
        for name, key in whole["properties"].items()
        if name != "namedMachines"
    }
    names = {"anyOf": [{"enum": list(own)}, {"not": {"pattern": f"^{NAMESPACE}"}}]}
    config = {"type": "object", "properties": _PROVIDER | own, "propertyNames": names}
    return _DIALECT | {"type": "object", "properties": {"config": config}, "$defs": whole["$defs"]}


def catalogue() -> Schema:
    whole = spec()
    meaning = dict.fromkeys(["description", "markdownDescription"], "The machines that a pool may name.")
    items = {"items": whole["properties"]["namedMachines"] | meaning}
    return _DIALECT | {"properties": items, "additionalProperties": False, "$defs": whole["$defs"]}
