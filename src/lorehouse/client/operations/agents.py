"""What coding agents' hooks ask for."""


class AgentOperations:
    pass
