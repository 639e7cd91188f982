"""Go's template syntax, over plain JSON data.

Written here because no library fits: the Python packages for it call into a compiled Go runtime,
where neither steps nor memory can be bounded, and Jinja has another syntax. This one can only
look up keys in dicts and call the functions in `library`.
"""

from lorehouse.workflows.templates.parsing import TemplateError, parse
from lorehouse.workflows.templates.rendering import Renderer, is_template, templates_in

__all__ = ["Renderer", "TemplateError", "is_template", "parse", "templates_in"]
