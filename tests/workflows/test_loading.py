import json

import pytest
import yaml

from lorehouse import InvalidInputError
from lorehouse.workflows import load_buffer_resources, load_workflow

READ = "type: memory, operation: read, memory_ref: m, key_template: k"
WRITE = "type: memory, operation: write, memory_ref: m, key_template: k"


def faults_of(path):
    with pytest.raises(InvalidInputError) as error:
        load_workflow(path)
    return str(error.value).replace(f"{path.parent}/", "").splitlines()


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (f"{READ}, on_sucess: {{next: a}}", "did you mean on_success?"),
        (f"{READ}, on_success: {{next: firts}}", "there is no task firts; did you mean first?"),
        (f"{READ}, payload: x", "does not go with the operation read"),
        (f"{READ}, agent: a", "not allowed in a memory task"),
        (f"{READ}, sleep: soon", "must be a duration"),
        (f"{READ}, outputs: {{a: '{{{{ .tasks.frist.output }}}}'}}", "did you mean first?"),
        (f"{READ}, with: {{a: '{{{{ .output }}}}'}}", "there is no .output"),
        (READ.replace("read", "reed"), "operation: Input should be 'read'"),
        (READ.replace(": k", ": 'a b'"), "the key must be"),
        (READ.replace(": k", ": '{{ .input.a'"), "never closed"),
        (READ.replace(": k", ": {{ .input.a }}"), "put quotes around"),
        (READ.replace("read", "clear"), "confirm: must be true"),
        (READ.replace("read", "flush") + ", flush_config: {dryrun: true}", "mean dry_run?"),
        (WRITE, "payload: is missing"),
        (f"{WRITE}, payload: {{role: bot, content: '{{{{ now }}}}'}}", "role: Input should be"),
        (f"{WRITE}, payload: a, payload: b", "is given twice"),
        ("type: collection", "collection is not supported"),
        ("agent: helper, action: chat", "agents and prompts are not supported"),
        ("type: router, condition: 'a == b', routes: {x: first}", "CEL is not supported"),
        ("type: router, condition: x, routes: {x: nowhere}", "there is no task nowhere"),
        ("type: parallel, tasks: [{id: first, function: f}]", "already a task first"),
        ("type: parallel, tasks: [{id: a, tool: f, on_error: {next: first}}]", "cannot lead"),
        ("function: !!python/name:os.system ''", "is not supported"),
    ],
)
def test_a_fault_is_told_with_its_file_and_line(write, task, cause):
    path = write(f"id: w\ntasks:\n  - {{id: first, function: f}}\n  - {{id: t, {task}}}\n")
    (fault,) = faults_of(path)
    assert fault.startswith("flow.yaml:4: ") and cause in fault


def test_a_reference_beside_a_broken_list_of_schemas(write):
    schema = "{$ref: '#/$defs/a', $defs: {a: {}}, allOf: 1}"
    path = write(f"id: w\nconfig: {{input: {schema}}}\ntasks: [{{id: t, function: f}}]")
    assert faults_of(path) == ["flow.yaml:2: allOf: must be a list"]


def test_the_faults_of_all_files_come_together(write):
    write("id: m\nredact_patterns: [x]\nmax_mesages: 3\n", "memory/m.yaml")
    path = write("""
        id: w
        config:
          input:
            properties:
              a: {type: text}
        tasks:
          - id: t
            function: f
            with:
              a: "{{ shout 1 }}"
    """)
    places = sorted(fault.split(": ")[0] for fault in faults_of(path))
    assert places == ["flow.yaml:10", "flow.yaml:5", "memory/m.yaml:2", "memory/m.yaml:3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must hold one workflow"),
        ("- a", "must be a mapping"),
        ("id: w\n\ttasks: []", "flow.yaml:2: is not valid YAML"),
        ("id:\xa0w\ntasks: []", "line 1 has a no-break space"),
        ("a: &a [*a]", "inside itself"),
        ("a: " + "[" * 5_000, "nested more than"),
        ("#" * 600_000, "larger than the limit"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "aliases expand past",
        ),
        ("id: w\ntasks: " + "[{id: a, type: parallel, tasks: " * 9 + "[]" + "}]" * 9, "nested 8"),
        ("id: w\ntasks: [{id: a, tool: f}]\nconfig: {input: {$ref: '#'}}", "refers to itself"),
        ("id: w\ntasks: [{id: a, tool: f}]\nconfig: {input: {$ref: other.json}}", "no schema"),
        ("id: w\ntasks: [{id: a, tool: f}]\nconfig: {input: {requird: [a]}}", "mean required?"),
    ],
    ids=lambda value: value[:20],
)
def test_files_are_bounded(write, text, cause):
    assert cause in "\n".join(faults_of(write(text)))


def test_a_file_means_the_same_however_it_was_saved(examples, tmp_path):
    text = (examples / "hello.yaml").read_text().replace("Hello", "Olá 👋")
    plans = []
    for content in (
        text.encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        text.replace("id: hello", "id: hello\nversion:").encode(),
        f"---\n{text}\n---\n".encode(),
        json.dumps(yaml.safe_load(text)).encode(),
    ):
        (tmp_path / "w.yaml").write_bytes(content)
        plans.append(load_workflow(tmp_path / "w.yaml")._plan)
    assert all(plan == plans[0] for plan in plans)


def test_compozys_inert_options_pass_and_foreign_ones_warn(write):
    path = write("""
        resource: memory
        id: with-extras
        version: 1.0
        key: "user:{{ .workflow.input.id }}"
        type: token_based
        max_context_ratio: 0.5
        flushing_strategy: {type: lru, threshold: 0.5}
        locking: {append_ttl: 30s}
        token_provider: {provider: openai, model: gpt-4}
        privacy_policy:
        owner: the support team
        ---
        resource: agent
    """)
    with pytest.warns(UserWarning, match="flow.yaml:11: owner: is not an option"):
        (resource,) = load_buffer_resources(path)
    assert (resource.token_limit, resource.flushing.type) == (64_000, "simple_fifo")


def test_the_flag_outranks_the_workflow_which_outranks_the_folder(write):
    write("{id: m, max_messages: 1}", "memory/m.yml")
    write("{id: m, max_messages: 2}", "own.yaml")
    flagged = write("{id: m, max_messages: 3}", "flagged.yaml")
    tasks = f"id: w\ntasks: [{{id: t, {READ}}}]\n"
    listing = tasks + "resources: {memories: [{id: m, source: ./own.yaml}]}"

    def limit(text, *more):
        return load_workflow(write(text), resources=more)._plan["resources"][0]["max_messages"]

    assert [limit(tasks), limit(listing), limit(listing, flagged)] == [1, 2, 3]
