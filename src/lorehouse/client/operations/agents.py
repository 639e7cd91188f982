"""What coding agents' hooks ask for."""

from lorehouse.client.methods import Method
from lorehouse.core import injecting, projects


class AgentOperations:
    prompt_context = Method(injecting.prompt_context)
    opening_context = Method(injecting.opening_context)
    project_workspace = Method(projects.project_workspace)
