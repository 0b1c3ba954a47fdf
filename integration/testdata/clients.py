"""Calls a test's gateway with an official client. Arguments: its name, a URL and a key."""

import contextlib
import gc
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import httpx
import httpx2

gc.disable()  # A quarter of the time that a client takes to import goes to the collector.

CLIENT, URL, KEY = sys.argv[1:]
TEXT = "This is a made "
MESSAGES: Any = [{"role": "user", "content": "Hello"}]
SERVICES = ["chat", "claude", "dropped", "gemini", "limited", "unfinished"]
CUT = "dropped", "unfinished"


@contextlib.contextmanager
def raises(kind: Any, words: str = "") -> Iterator[None]:
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind} was raised")


def waits_as_told(call: Callable[[], Any]) -> None:
    """The call is allowed one retry, and raises if that is refused too."""
    assert any(call().retries_taken == 1 for _ in range(20))


def check_openai() -> None:
    import openai

    # Strict validation checks each response against the client's own models.
    client = openai.OpenAI(base_url=URL + "/v1", api_key=KEY, _strict_response_validation=True)
    chat = client.chat.completions.create(model="chat", messages=MESSAGES, service_tier="priority")
    assert (chat.choices[0].message.content, chat.service_tier) == (TEXT, "priority")
    assert chat._request_id
    chunks = client.chat.completions.create(model="chat", messages=MESSAGES, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == TEXT
    with client.chat.completions.stream(
        model="chat", messages=MESSAGES, stream_options={"include_usage": True}
    ) as stream:
        chat = stream.get_final_completion()
    assert (chat.choices[0].message.content, chat.usage.completion_tokens) == (TEXT, 4)

    assert client.completions.create(model="chat", prompt="Hello").choices[0].text == TEXT
    assert client.responses.create(model="chat", input="Hello").output_text == TEXT
    with client.responses.stream(model="chat", input="Hello") as events:
        response = events.get_final_response()
    assert (response.output_text, response.usage.output_tokens) == (TEXT, 4)
    assert [model.id for model in client.models.list()] == SERVICES
    assert client.models.retrieve("chat").id == "chat"

    for other in "claude", "gemini":
        chat = client.chat.completions.create(model=other, messages=MESSAGES)
        assert chat.choices[0].message.content == TEXT
        with client.chat.completions.stream(model=other, messages=MESSAGES) as stream:
            assert stream.get_final_completion().choices[0].message.content == TEXT
        assert client.responses.create(model=other, input="Hello").output_text == TEXT
        with client.responses.stream(model=other, input="Hello") as events:
            assert events.get_final_response().output_text == TEXT

    # The client's models allow neither of these, though OpenAI sends both: a completion chunk
    # with no finish reason, and an embedding in base64.
    client = openai.OpenAI(base_url=URL + "/v1", api_key=KEY, max_retries=1)
    pieces = client.completions.create(model="chat", prompt="Hello", stream=True)
    assert "".join(piece.choices[0].text for piece in pieces) == TEXT
    vectors = client.embeddings.create(model="chat", input=["a", "b"]).data
    assert [v.embedding for v in vectors] == [[0.5, -0.5, 0.5, -0.5]] * 2
    assert client.responses.input_tokens.count(model="chat", input="Hello").input_tokens > 0

    waits_as_told(lambda: client.responses.with_raw_response.create(model="limited", input="Hi"))
    with raises(openai.PermissionDeniedError, "can_query"):
        client.responses.create(model="private", input="Hello")
    with raises(openai.NotFoundError, "no service named"):
        client.responses.create(model="absent", input="Hello")
    for service in CUT:
        with raises((openai.APIError, httpx2.TransportError)):
            list(client.chat.completions.create(model=service, messages=MESSAGES, stream=True))
        with raises((openai.APIError, httpx2.TransportError)):
            list(client.responses.create(model=service, input="Hello", stream=True))


def check_anthropic() -> None:
    import anthropic

    client = anthropic.Anthropic(base_url=URL, api_key=KEY, max_retries=1)
    ask: Any = {"max_tokens": 99, "messages": MESSAGES}
    whole = client.messages.create(model="claude", **ask)
    assert whole._request_id
    with client.messages.stream(model="claude", **ask) as events:
        streamed = events.get_final_message()
    beta = client.beta.messages.create(model="claude", betas=["a-new-feature"], **ask)
    counted = client.messages.count_tokens(model="claude", messages=MESSAGES).input_tokens
    translated = client.messages.create(model="gemini", **ask)
    with client.messages.stream(model="chat", **ask) as events:
        for message in translated, events.get_final_message():
            assert (message.content[0].text, message.usage.output_tokens) == (TEXT, 4)
            assert message.usage.input_tokens > 0
    assert client.messages.count_tokens(model="chat", messages=MESSAGES).input_tokens > 0
    for message in whole, streamed, beta:
        usage = message.usage
        assert (message.content[0].text, usage.output_tokens) == (TEXT, 4)
        assert usage.input_tokens + usage.cache_read_input_tokens == counted
    assert [model.id for model in client.models.list()] == SERVICES

    waits_as_told(lambda: client.messages.with_raw_response.create(model="limited", **ask))
    with raises(anthropic.BadRequestError, "`inference_geo` has no counterpart"):
        client.messages.create(model="chat", inference_geo="us", **ask)
    for service in CUT:
        with raises((anthropic.APIError, httpx2.TransportError)):
            list(client.messages.create(model=service, stream=True, **ask))


def check_gemini() -> None:
    from google import genai

    client = genai.Client(api_key=KEY, http_options={"base_url": URL})
    whole = client.models.generate_content(model="gemini", contents="Hello")
    assert (whole.text, whole.usage_metadata.candidates_token_count) == (TEXT, 4)
    pieces = client.models.generate_content_stream(model="gemini", contents="Hello")
    assert "".join(piece.text for piece in pieces) == TEXT
    counted = client.models.count_tokens(model="gemini", contents="Hello").total_tokens
    assert counted == whole.usage_metadata.prompt_token_count
    for other in "chat", "claude":
        assert client.models.generate_content(model=other, contents="Hello").text == TEXT
        pieces = client.models.generate_content_stream(model=other, contents="Hello")
        assert "".join(piece.text for piece in pieces) == TEXT
        assert client.models.count_tokens(model=other, contents="Hello").total_tokens > 0
    fast = client.models.generate_content(
        model="gemini", contents="Hello", config={"service_tier": "priority"}
    )
    assert fast.sdk_http_response.headers["x-spillway-tier"] == "priority"
    assert [model.name for model in client.models.list()] == [f"models/{s}" for s in SERVICES]

    with raises(genai.errors.ClientError, "RESOURCE_EXHAUSTED"):
        for _ in range(20):
            client.models.generate_content(model="limited", contents="Hello")
    for service in CUT:
        with raises((genai.errors.APIError, httpx.TransportError, httpx2.TransportError)):
            list(client.models.generate_content_stream(model=service, contents="Hello"))


def check_databricks() -> None:
    from databricks_openai import DatabricksOpenAI

    os.environ.update(DATABRICKS_HOST=URL, DATABRICKS_TOKEN=KEY)
    warnings.simplefilter("error")
    modes: dict[str, Any] = {
        "/serving-endpoints/": {},
        "/ai-gateway/mlflow/v1/": {"use_ai_gateway": True},
        "/ai-gateway/openai/v1/": {"use_ai_gateway_native_api": True},
    }
    for path, mode in modes.items():
        client = DatabricksOpenAI(**mode)
        assert client.base_url.path == path
        ask: Any = {"model": "chat", "service_tier": "priority"}
        chat = client.chat.completions.create(messages=MESSAGES, **ask)
        assert (chat.choices[0].message.content, chat.service_tier) == (TEXT, "priority")
        chunks = client.chat.completions.create(messages=MESSAGES, stream=True, **ask)
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == TEXT
        assert chunks.response.headers["x-spillway-tier"] == "priority"
        response = client.responses.create(input="Hello", **ask)
        assert (response.output_text, response.service_tier) == (TEXT, "priority")


def check_mcp() -> None:
    import anyio
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async def use(service: str) -> None:
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {KEY}"}) as http,
            Client(streamable_http_client(f"{URL}/mcp/{service}", http_client=http)) as client,
        ):
            result = await client.call_tool("echo", {"text": "Hello"})
            assert result.content[0].text == "Hello"

    anyio.run(use, "sessions")
    anyio.run(use, "stateless")


globals()["check_" + CLIENT]()
