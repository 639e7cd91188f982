"""LLMs behind an HTTP API: OpenAI-compatible servers, and Anthropic."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, ModelConnectionError, ModelHTTPError
from pydantic_ai.messages import ModelRequest
from pydantic_ai.models import Model

from lorehouse.errors import LlmError
from lorehouse.llm.replies import Reply, Request, UnreachableError
from lorehouse.settings.llm import LlmSettings

_HINTS = {401: "check llm.api_key", 403: "check llm.api_key", 404: "check llm.base_url and model"}


async def send(settings: LlmSettings, request: Request) -> Reply:
    where = f"the LLM {settings.model} ({settings.provider})"
    message = ModelRequest.user_text_prompt(request.prompt, instructions=request.instructions)
    # A server's own words may quote the prompt, so no message here repeats them.
    try:
        async with _model(settings) as model:
            response = await model_request(
                model,
                [message],
                model_settings={"max_tokens": request.max_tokens},
                instrument=False,
            )
    except ModelHTTPError as error:
        status = error.status_code
        hint = f"; {_HINTS[status]}" if status in _HINTS else ""
        # A request that is at fault itself would only be refused again.
        kind = LlmError if status in (400, 413, 422) else UnreachableError
        raise kind(f"{where} answered with HTTP {status}{hint}") from None
    except ModelConnectionError:
        raise UnreachableError(f"{where} cannot be reached; check llm.base_url") from None
    except (AgentRunError, ValueError) as error:
        raise LlmError(f"{where} gave an unusable reply ({type(error).__name__})") from None
    return Reply(response.text or "", response.usage.input_tokens + response.usage.output_tokens)


@asynccontextmanager
async def _model(settings: LlmSettings) -> AsyncIterator[Model]:
    """The SDKs' own retries and time limits are off: each request must pass the caps."""
    name, key, url = str(settings.model), _key(settings), settings.base_url
    if settings.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        async with AsyncAnthropic(api_key=key, base_url=url, max_retries=0, timeout=None) as claude:
            yield AnthropicModel(name, provider=AnthropicProvider(anthropic_client=claude))
        return
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    # Other servers than OpenAI's know the limit on a reply by its older name, `max_tokens`.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False) if url else None
    async with AsyncOpenAI(api_key=key, base_url=url, max_retries=0, timeout=None) as client:
        yield OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client), profile=profile)


def _key(settings: LlmSettings) -> str:
    if settings.api_key is not None:
        return settings.api_key.get_secret_value()
    if settings.base_url is not None:
        return "none"  # A vendor's key from the environment is not for another's server.
    variable = f"{str(settings.provider).upper()}_API_KEY"
    if not (key := os.environ.get(variable)):
        raise UnreachableError(f"the LLM has no key: set llm.api_key or {variable}")
    return key
