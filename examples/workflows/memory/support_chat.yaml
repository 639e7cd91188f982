resource: memory
id: support_chat
description: The last few messages with each customer.

type: buffer
max_messages: 6
max_tokens: 600

flushing:
  type: hybrid_summary
  summarize_threshold: 1.0
  summarize_oldest_percent: 0.5
  summary_tokens: 80

persistence:
  ttl: 72h

privacy_policy:
  redact_patterns:
    - '\b(?:\d[ -]?){15}\d\b' # Card numbers.
  non_persistable_message_types: [tool]
