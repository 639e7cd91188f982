"""Workspaces, access, audit and activity."""

from lorehouse.client.methods import Method
from lorehouse.core import tokens as bearers
from lorehouse.core import workspaces as tree


class TeamOperations:
    whoami = Method(tree.whoami)
    workspaces = Method(tree.list_workspaces)
    add_workspace = Method(tree.add_workspace)
    update_workspace = Method(tree.update_workspace)
    move_workspace = Method(tree.move_workspace)
    remove_workspace = Method(tree.remove_workspace)
    tokens = Method(bearers.list_tokens)
    issue_token = Method(bearers.issue_token)
    rotate_token = Method(bearers.rotate_token)
    revoke_token = Method(bearers.revoke_token)
