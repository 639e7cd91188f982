"""What holds for every route, whichever module added it."""

import re

import pytest
import schemathesis
from fastapi.routing import iter_route_contexts
from hypothesis import given, settings
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from lorehouse.http.native import served_operations
from tests.support.server import serving

# These hold nothing from the store.
OPEN = {"/healthz", "/openapi.json", "/", "/inspector/{edition}/{name:path}"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("routes") / "store.db", worker=False) as started:
        yield started


def routes(server):
    return [
        (method, route.path)
        for route in iter_route_contexts(server.app.routes)
        if route.path not in OPEN
        for method in (route.methods or {"GET"}) - {"HEAD"}
    ]


def statuses(server, token, chosen):
    with server.http(token) as http:
        return {
            (method, path): http.request(
                method, re.sub(r"\{.*?\}", "default", path), json={}
            ).status_code
            for method, path in chosen
        }


@pytest.mark.parametrize("kind", ["missing", "of another store", "revoked"])
def test_every_route_refuses_a_token_that_is(server, memory, kind):
    revoked = server.owner.issue_token("default")
    server.owner.revoke_token(revoked.id)
    elsewhere = memory.issue_token("default")
    token = {"missing": "", "of another store": elsewhere.token, "revoked": revoked.token}[kind]
    answered = statuses(server, token, routes(server))
    assert len(answered) > len(served_operations())
    assert {route: status for route, status in answered.items() if status != 401} == {}


def test_no_route_of_a_workspace_takes_the_token_of_another_tree(server):
    stranger = server.owner.add_workspace("stranger", role="admin")
    named = [(method, path) for method, path in routes(server) if path.startswith("/workspaces/{")]
    answered = statuses(server, stranger.token, named)
    assert answered
    assert {route: code for route, code in answered.items() if code not in (401, 403, 404)} == {}


def test_the_document_is_valid_and_lists_what_is_served(server):
    with server.http("") as http:
        document = http.get("/openapi.json").json()
    schemathesis.openapi.from_dict(document).validate()
    native = {path for _, path in routes(server) if path.startswith("/api/v1")}
    assert set(document["paths"]) == native | {"/healthz"}


@pytest.fixture(scope="module")
def schema(server):
    return schemathesis.openapi.from_url(f"{server.url}/openapi.json")


@pytest.mark.parametrize("name", served_operations())
def test_schemathesis_finds_no_fault(server, schema, name, request):
    admin = server.owner.add_workspace(
        f"fuzzed-{name}", role="admin", initial_memories=[{"content": "0"}]
    )
    operation = schema[f"/api/v1/{name}"]["POST"]
    modes = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @settings(max_examples=request.config.getoption("--api-examples"))
    @given(next(modes) | next(modes))
    def check(case):
        case.call_and_validate(
            headers={"Authorization": f"Bearer {admin.token}"},
            checks=[
                schemathesis.checks.not_a_server_error,
                status_code_conformance,
                response_schema_conformance,
            ],
        )

    check()
