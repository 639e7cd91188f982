"""LLMs behind an HTTP API: OpenAI-compatible servers, and Anthropic."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from lorehouse.errors import LlmError
from lorehouse.llm.replies import (
    RETRY_SECONDS,
    Ending,
    NoCreditError,
    ProviderLimitError,
    Reply,
    Request,
    TooLongError,
    UnreachableError,
)
from lorehouse.settings.sections import LlmSettings
from lorehouse.text.quoting import server_message

_LONGEST_WAIT = 86_400
_HINTS = {401: "check llm.api_key", 403: "check llm.api_key", 404: "check llm.base_url and model"}
_ENDINGS: dict[str | None, Ending] = {
    "length": "cut off",
    "model_length": "cut off",
    "max_tokens": "cut off",
    "content_filter": "refused",
}
# What the SDK does not know for a full window: the words of llama.cpp, Ollama and LM Studio.
_TOO_LONG = re.compile(r"context[ _](?:size|length|window)", re.I)

# The parts of a request that not every server takes, by the words with which one refuses each.
# Only asking can tell, since a model's name says little: on Azure it is whatever the user chose.
_OPTIONAL = {
    "max_tokens": re.compile("max_completion_tokens"),
    "schema": re.compile("response_format|output_config|schema|grammar", re.I),
    "no thinking": re.compile("reasoning|think", re.I),
}
_left_out: dict[tuple[str | None, str | None], frozenset[str]] = {}
"""By address and model, the optional parts that a server has refused in this process."""


async def send(settings: LlmSettings, request: Request) -> Reply:
    try:
        response = await _negotiate(settings, request)
    except (exceptions.AgentRunError, ValueError) as error:
        raise _explain(settings, request, error) from None
    if response.finish_reason == "error":
        raise LlmError(f"{_named(settings)} ended its reply with an error")
    # The SDK knows only the vendors' own reasons, and not Mistral's, for one.
    reason = response.finish_reason or (response.provider_details or {}).get("finish_reason")
    usage, ending = response.usage, _ENDINGS.get(reason, "finished")
    return Reply(response.text or "", usage.input_tokens, usage.output_tokens, ending)


async def _negotiate(settings: LlmSettings, request: Request) -> ModelResponse:
    """Send the request, and again without what the server refuses. A refusal costs nothing."""
    server = (settings.base_url, settings.model)
    left_out = _left_out.get(server, frozenset())
    while True:
        try:
            response = await _send(settings, request, left_out)
        except ModelHTTPError as error:
            if left_out >= (refused := _refused_parts(error)):
                raise
            left_out |= refused
        else:
            _left_out[server] = left_out
            return response


def _refused_parts(error: ModelHTTPError) -> set[str]:
    is_rejected = error.status_code in (400, 422)
    if _is_too_long(error) or isinstance(error, exceptions.ModelQuotaExceededError):
        return set()
    named = {part for part, words in _OPTIONAL.items() if words.search(str(error.body))}
    if is_rejected and not named:
        return {"schema", "no thinking"}
    # llama.cpp and Ollama answer 500 to a schema that they cannot compile.
    return named if is_rejected or error.status_code == 500 else set()


async def _send(settings: LlmSettings, request: Request, left_out: frozenset[str]) -> ModelResponse:
    message = ModelRequest.user_text_prompt(request.prompt, instructions=request.instructions)
    options: ModelSettings = {"max_tokens": request.max_tokens}
    parameters = ModelRequestParameters()
    async with _model(settings, left_out) as model:
        if "no thinking" not in left_out:
            options["thinking"] = False
            if settings.base_url and not model.profile.get("supports_thinking"):
                # The SDK knows only the vendors' models. This is how Ollama and vLLM are told.
                options["extra_body"] = {"reasoning_effort": "none"}
        takes_schema = "schema" not in left_out and model.profile.get("supports_json_schema_output")
        if request.schema and takes_schema:
            shape = OutputObjectDefinition(request.schema, name="reply", strict=True)
            parameters = ModelRequestParameters(output_mode="native", output_object=shape)
        return await model_request(
            model,
            [message],
            model_settings=options,
            model_request_parameters=parameters,
            instrument=False,
        )


@asynccontextmanager
async def _model(settings: LlmSettings, left_out: frozenset[str]) -> AsyncIterator[Model]:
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
    from pydantic_ai.profiles.openai import OpenAIModelProfile, openai_model_profile
    from pydantic_ai.providers.openai import OpenAIProvider

    # OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores its newer name.
    reasons = openai_model_profile(name).get("supports_thinking", False)
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=not url or reasons or "max_tokens" in left_out,
        # Tags that never occur: the SDK would pass thinking that is not closed off as the answer.
        thinking_tags=("<\0>", "</\0>"),
    )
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


def _explain(settings: LlmSettings, request: Request, error: Exception) -> LlmError:
    where = _named(settings)
    if not isinstance(error, ModelHTTPError):
        if isinstance(error, exceptions.ModelConnectionError):
            return UnreachableError(f"{where} cannot be reached; check llm.base_url")
        return LlmError(f"{where} gave an unusable reply ({type(error).__name__})")
    status, key = error.status_code, settings.api_key and settings.api_key.get_secret_value()
    said = server_message(error.body, [request.prompt], key or None)
    message = f"{where} answered with HTTP {status}" + (f" ({said})" if said else "")
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return NoCreditError(f"{message}; the account has no credit or quota left")
    wait = RETRY_SECONDS if error.retry_after is None else min(error.retry_after, _LONGEST_WAIT)
    if status == 429:
        return ProviderLimitError(f"{message}; try again in {wait:g} s", wait)
    if _is_too_long(error):
        return TooLongError(f"{message}; give the model a larger context window")
    if status in (400, 422):
        return LlmError(message)  # The request is at fault, and would only be refused again.
    hint = f"; {_HINTS[status]}" if status in _HINTS else ""
    return UnreachableError(message + hint, wait)


def _is_too_long(error: ModelHTTPError) -> bool:
    is_known = isinstance(error, exceptions.ModelContextWindowExceededError)
    is_said = error.status_code in (400, 422, 500) and _TOO_LONG.search(str(error.body))
    return is_known or error.status_code == 413 or bool(is_said)


def _named(settings: LlmSettings) -> str:
    return f"the LLM {settings.model} ({settings.provider})"
