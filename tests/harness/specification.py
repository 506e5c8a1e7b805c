"""schema/openapi.yaml, and a client that holds every reply to it."""

import functools
import re

import jsonschema
import yaml

from harness.client import Client
from harness.daemon import ROOT

METHODS = ("get", "put", "post", "patch", "delete")


@functools.cache
def specification():
    return yaml.load((ROOT / "schema/openapi.yaml").read_text(), yaml.CSafeLoader)


def operations():
    """{(method, path template): operation}"""
    return {
        (method.upper(), path): item[method]
        for path, item in specification()["paths"].items()
        for method in METHODS
        if method in item
    }


def as_json_schema(node):
    """Follows references, and spells OpenAPI's `nullable` as JSON Schema does."""
    if isinstance(node, list):
        return [as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        steps = node["$ref"].split("/")[1:]
        return as_json_schema(functools.reduce(dict.get, steps, specification()))
    schema = {key: as_json_schema(value) for key, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") else schema


class CheckedClient(Client):
    """Records in `succeeded` the operations that gave a 2xx."""

    def __init__(self, url, key=None):
        super().__init__(url, key)
        self.succeeded = set()

    def request(self, method, path, fields=None, **options):
        reply = super().request(method, path, fields, **options)
        # A fixed segment comes before a parameter.
        route, *_ = (
            route
            for route in operations()
            if route[0] == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route[1]), path)
        )
        operation = as_json_schema(operations()[route])
        response = operation["responses"]["default" if reply.status >= 400 else str(reply.status)]
        if reply.status < 400:
            self.succeeded.add(route)
            if fields is not None:
                body = operation["requestBody"]["content"]["application/json"]
                jsonschema.Draft7Validator(body["schema"]).validate(fields)
        content = response.get("content", {})
        media_type = reply.headers.get("Content-Type", "").split(";")[0]
        assert media_type in content or "*/*" in content or not (content or reply.body)
        if media_type == "application/json":
            jsonschema.Draft7Validator(content[media_type]["schema"]).validate(reply.json)
        return reply
