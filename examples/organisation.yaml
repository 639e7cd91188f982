# lorehouse workspace apply examples/organisation.yaml
roles:
  auditor: [audit.read]

defaults:
  role: operator
  limits:
    LOCAL: {max_memories: 50000}

global_memories:
  - content: Releases go out on Thursdays, after the 14:00 UTC freeze.
    pinned: true
  - Customer data never leaves the EU region.

workspaces:
  - name: acme
    id: acme
    role: admin
    children:
      - name: platform
        limits:
          TEAM: {retention_days: 365}
        initial_memories:
          - I lead the platform team, and review every schema change.
        children:
          - name: backend
            initial_memories:
              - content: Staging runs PostgreSQL 16 in the Zürich cluster.
                scope: TEAM
                tags: [infrastructure]
          - name: frontend
      - name: support
        role: read-only
      - name: compliance
        role: auditor
