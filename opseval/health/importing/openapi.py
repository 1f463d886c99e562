"""Reads an OpenAPI 3 document."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from opseval.health.importing.shapes import ELEMENT, SeenApi, SeenRoute, Shape
from opseval.patterns.bodies import FORM, MULTIPART

Json = Mapping[str, Any]
METHODS = ("get", "post", "put", "patch", "delete")
MAX_SCHEMA_DEPTH = 7
MAX_SCHEMAS_IN_A_MESSAGE = 3000  # since schemas that refer to each other have no end
MAX_LINKS = 20  # of references that lead to references


class OpenApi:
    """A document, whose references are followed only within itself."""

    def __init__(self, document: Json) -> None:
        self._document = document
        self._schemas_left = 0

    def read(self) -> SeenApi:
        servers = self._document.get("servers") or [{}]
        api = SeenApi(base_url=_without_login(str(servers[0].get("url", ""))))
        api.login = self._login(api)
        webhooks = list(self._document.get("webhooks", {}).values())
        for path, item in self._document.get("paths", {}).items():
            item = self._resolved(item)
            for method in (each for each in METHODS if each in item):
                if path != api.login.get("oauth"):
                    api.routes.append(self._route(method, path, item, api))
                callbacks = map(self._resolved, item[method].get("callbacks", {}).values())
                webhooks += (each for callback in callbacks for each in callback.values())
        for item in map(self._resolved, webhooks[:1]):
            api.webhook = self._bodies(item.get("post", {}).get("requestBody", {})).get("body")
        return api

    def _route(self, method: str, path: str, item: Json, api: SeenApi) -> SeenRoute:
        operation = item[method]
        title = f"{operation.get('operationId', '')} {operation.get('summary') or ''}"
        route = SeenRoute(method.upper(), path, title, self._bodies(operation.get("requestBody", {})))
        for parameter in map(self._resolved, (*item.get("parameters", ()), *operation.get("parameters", ()))):
            part = {"query": "query", "header": "headers"}.get(parameter.get("in", ""))
            if part:
                shape = self._shape(parameter)
                shape.is_required = bool(parameter.get("required"))
                shape.is_seen = True
                route.request.setdefault(part, Shape(type="object", is_seen=True)).members[
                    parameter["name"]
                ] = shape
        replies = {str(status): each for status, each in operation.get("responses", {}).items()}
        success = min((each for each in replies if each.startswith("2")), default=None)
        if success:
            route.status = int(success) if success.isdecimal() else 200
            route.reply = {
                part: each for part, each in self._bodies(replies[success]).items() if part == "body"
            }
            headers = self._resolved(replies[success]).get("headers", {})
            route.reply["headers"] = Shape({name: Shape(is_seen=True) for name in headers}, type="object")
        for status in (each for each in replies if each.isdecimal() and int(each) >= 400):
            if int(status) not in api.errors and (
                body := self._bodies(replies[status], with_examples=False).get("body")
            ):
                api.errors[int(status)] = body
        return route

    def _bodies(self, message: Json, *, with_examples: bool = True) -> dict[str, Shape]:
        """Returns the shape of a message's body under its kind. Of several kinds, JSON comes first."""
        content = self._resolved(message).get("content", {})
        for kind, mark in (("body", "json"), ("multipart", MULTIPART), ("form", FORM), ("body", "*/*")):
            for media_type, media in content.items():
                if mark in media_type:
                    return {kind: self._shape(media, with_examples=with_examples or "schema" not in media)}
        return {"body": Shape(hint="binary")} if content else {}

    def _shape(self, holder: Json, *, with_examples: bool = True) -> Shape:
        """Returns the shape that a media type or a parameter gives by its schema and its examples."""
        shape = Shape()
        self._schemas_left = MAX_SCHEMAS_IN_A_MESSAGE
        level = [(shape, holder.get("schema", {}))]
        for _ in range(MAX_SCHEMA_DEPTH):  # level by level, so that the limit cuts the deepest
            level = [member for each, schema in level for member in self._add_schema(each, schema)]
        named = (self._resolved(each) for each in holder.get("examples", {}).values())
        for example in (holder.get("example"), *(each.get("value") for each in named)):
            if example is not None and with_examples:
                shape.add(example)
        return shape

    def _add_schema(self, shape: Shape, schema: Any, depth: int = 0) -> Iterator[tuple[Shape, Any]]:
        """Adds what a schema says of a shape itself, and yields each member with the schema for that."""
        self._schemas_left -= 1
        if self._schemas_left < 0 or depth > MAX_SCHEMA_DEPTH:
            return
        schema = self._resolved(schema)
        for part in (*schema.get("allOf", ()), *schema.get("oneOf", ()), *schema.get("anyOf", ())):
            yield from self._add_schema(shape, part, depth + 1)
        types = schema.get("type") if isinstance(schema.get("type"), list) else [schema.get("type")]
        shape.type = shape.type or next((each for each in types if each not in (None, "null")), "")
        shape.hint += " ".join(str(schema.get(key, "")) for key in ("format", "pattern", "description"))
        shape.choices += [each for each in schema.get("enum") or [schema.get("const")] if each is not None]
        examples = [
            schema.get("example"),
            *(schema["examples"] if isinstance(schema.get("examples"), list) else ()),
        ]
        shape.values += (each for each in examples if isinstance(each, str | int | float))
        for key, each in schema.get("properties", {}).items():
            shape.type = "object"
            member = shape.members.setdefault(key, Shape())
            member.is_required |= key in (schema.get("required") or ())
            yield member, each
        if "items" in schema:
            shape.type = "array"
            yield shape.members.setdefault(ELEMENT, Shape(is_required=True)), schema["items"]

    def _login(self, api: SeenApi) -> dict[str, Any]:
        schemes = self._document.get("components", {}).get("securitySchemes", {})
        preferred = [name for each in self._document.get("security", ()) for name in each if name in schemes]
        for scheme in (self._resolved(schemes[name]) for name in (*preferred, *schemes)):
            kind = scheme.get("type")
            if kind == "apiKey" and scheme.get("in") in ("header", "query"):
                return {scheme["in"]: scheme["name"]}
            if kind == "http":
                is_basic = scheme.get("scheme", "").lower() == "basic"
                return {"basic": True} if is_basic else {"header": "Authorization", "prefix": "Bearer"}
            if flow := scheme.get("flows", {}).get("clientCredentials"):
                return {"oauth": "/" + urlsplit(flow["tokenUrl"].removeprefix(api.base_url)).path.lstrip("/")}
        if schemes:
            api.remarks.append("Its way to log in is none that opseval plays, so the draft has no login.")
        return {}

    def _resolved(self, node: Any) -> Json:
        """Returns what a `$ref` leads to, or the node itself. What leads outside the document is empty."""
        for _ in range(MAX_LINKS):
            if not isinstance(node, Mapping):
                return {}
            if not isinstance(node.get("$ref"), str):
                return node
            steps = node["$ref"].split("/")
            node = self._document if steps[0] == "#" else {}
            for step in steps[1:]:
                key = unquote(step).replace("~1", "/").replace("~0", "~")
                node = node.get(key) if isinstance(node, Mapping) else None
        return {}


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl().rstrip("/")
