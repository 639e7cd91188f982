# lorehouse run examples/workflows/hello.yaml --input '{"name": "Ana"}'
id: hello

config:
  input:
    type: object
    properties:
      name: {type: string, default: world}

resources:
  - id: greetings
    max_messages: 20

# With no transitions, tasks run in order.
tasks:
  - id: greet
    type: memory
    operation: append
    memory_ref: greetings
    key_template: "all"
    payload: "Hello, {{ .workflow.input.name }}!"

  - id: so_far
    type: memory
    operation: read
    memory_ref: greetings
    key_template: "all"

outputs:
  count: "{{ .tasks.so_far.output.count }}"
  latest: "{{ (last .tasks.so_far.output.messages).content }}"
