# lorehouse run examples/workflows/support.yaml --functions examples/workflows/replies.py \
#   --input '{"customer": "ana", "message": "My kettle leaks."}'
id: support
description: Answer a customer from the recent messages and all that came before, or erase them.

config:
  input:
    type: object
    required: [customer]
    properties:
      customer: {type: string, pattern: "^[a-z0-9_]+$"}
      action: {enum: [talk, erase], default: talk}
      message: {type: string, default: Hello}

tasks:
  - id: choose
    type: router
    condition: "{{ .workflow.input.action }}"
    routes:
      talk: gather
      erase: erase

  - id: gather
    type: parallel
    tasks:
      - &conversation
        id: recent
        type: memory
        operation: read
        memory_ref: support_chat
        key_template: "customer:{{ .workflow.input.customer }}"
      - <<: *conversation
        id: earlier
        operation: recall
        query: "{{ .workflow.input.message }}"
        recall_config: {limit: 3}
    on_success: {next: answer}

  - id: answer
    function: reply
    with:
      message: "{{ .workflow.input.message }}"
      recent: "{{ .tasks.recent.output.messages }}"
      earlier: "{{ .tasks.earlier.output.hits }}"
    on_success: {next: keep}

  - <<: *conversation
    id: keep
    operation: append
    payload:
      - {role: user, content: "{{ .workflow.input.message }}"}
      - {role: assistant, content: "{{ .tasks.answer.output }}"}
    final: true

  - <<: *conversation
    id: erase
    operation: clear
    clear_config: {confirm: true}
    final: true

outputs:
  reply: '{{ .tasks.answer.output | default "Your conversation is erased." }}'
