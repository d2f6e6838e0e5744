"""The profile format as a JSON Schema, made from the types in `schema`."""

import msgspec

from eventwatch.model.objects import Json
from eventwatch.profiles.schema import Profile


def json_schema() -> Json:
    schema = msgspec.json.schema(Profile)
    parts = schema["$defs"]
    # The types describe a profile once `inheritance` has filled it in. As written, it may leave those keys out.
    parts["Check"] = parts["Rule"] | {"title": "Check", "required": ["message"]}
    parts["OwnerSpec"]["properties"]["checks"]["additionalProperties"] = {"$ref": "#/$defs/Check"}
    for part in parts.values():
        for key in ("like", "fromConditions"):
            if key in part["properties"]:
                part["anyOf"] = [{"required": part.pop("required")}, {"required": [key]}]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "An eventwatch profile", **schema}
