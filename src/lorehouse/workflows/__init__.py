"""Memory workflows in Compozy's YAML, run over any client: in this process, or on Temporal."""

from lorehouse.workflows.engine import WorkflowResult
from lorehouse.workflows.loading import Workflow, load_workflow
from lorehouse.workflows.resources import load_buffer_resources
from lorehouse.workflows.running import run_workflow

__all__ = ["Workflow", "WorkflowResult", "load_buffer_resources", "load_workflow", "run_workflow"]
