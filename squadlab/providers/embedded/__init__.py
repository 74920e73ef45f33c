"""The `local/` provider: a model on this machine, with no key and no server."""

import asyncio
import importlib.util
import json
import os
import re
from pathlib import Path
from typing import Any

from squadlab import background
from squadlab.errors import InvalidValueError, ResponseTimeoutError
from squadlab.providers.embedded.hardware import memory
from squadlab.providers.embedded.resident import OnProgress, Resident
from squadlab.providers.embedded.worker import is_whole
from squadlab.providers.request import Reply, Request
from squadlab.values.conversation import AssistantMessage
from squadlab.values.model import ModelSpec
from squadlab.values.usage import Usage

SIZES = {"1.7B": 7.5e9, "360M": 2.5e9, "135M": 0}
"""The bytes of memory that a machine needs for each size of the default model."""
MAX_TOKENS = 1024
TIMEOUT = 1800.0
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

_residents: dict[str, Resident] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_residents.clear)


def default_model() -> str:
    available = memory()
    size = next(size for size, needed in SIZES.items() if available >= needed)
    return f"local/HuggingFaceTB/SmolLM2-{size}-Instruct"


def validate(model: ModelSpec) -> None:
    """Refuse a model that cannot work, without loading anything or using the network."""
    if not all(map(importlib.util.find_spec, ("mistralrs", "huggingface_hub"))):
        raise InvalidValueError(
            f"{model.id} needs the embedded runtime. In squadlab's folder: "
            "pip install '.[local]'. Or set a provider's key, or SQUADLAB_MODEL."
        )
    folder = _folder(model)
    if folder is None and not HUB_ID.fullmatch(model.name):
        raise InvalidValueError(
            f"{model.id!r} names no model. Write local/OWNER/NAME for one on the Hugging Face "
            "hub, or local//absolute/folder."
        )
    if folder is not None and not is_whole(folder):
        raise InvalidValueError(
            f"There is no model in {folder}. Name a folder that has config.json, tokenizer.json, "
            "tokenizer_config.json and the safetensors weights."
        )


async def prepare(model: ModelSpec, on_progress: OnProgress) -> None:
    """Download the model if need be, and load it. Progress is a text, and a fraction if known."""
    resident = _resident(model)
    if not resident.loaded:
        async with resident.turn(on_progress):
            pass


async def complete(model: ModelSpec, request: Request) -> Reply:
    """Answer a request without tools. Its time limit starts when its turn comes."""
    pieces: list[str] = []

    def receive(line: dict[str, Any]) -> None:
        pieces.append(line["text"])
        if request.on_text:
            request.on_text(line["text"])

    seconds = request.timeout or TIMEOUT
    async with _resident(model).turn(lambda *_: None) as process:
        try:
            async with asyncio.timeout(seconds):
                end = await process.order("generate", receive, **options_of(request))
        except TimeoutError:
            raise ResponseTimeoutError(
                f"{model.id} did not finish its reply in {seconds:g} s. "
                "Raise response_timeout= to wait longer."
            ) from None
    text = "".join(pieces)
    for stop in request.stop:  # mistralrs misses a one-token stop inside a longer token.
        text = text.partition(stop)[0]
    return Reply(
        AssistantMessage(text=text),
        model.id,
        Usage(input_tokens=end["input_tokens"], output_tokens=end["output_tokens"]),
        cost=0.0,
        finish="length" if end["finish"] == "length" else "stop",
    )


async def unload() -> None:
    """Free the memory of every loaded model. The next request loads its model again."""
    for resident in list(_residents.values()):
        await resident.unload()


def _folder(model: ModelSpec) -> Path | None:
    is_path = model.name.startswith(("~/", "./", "../")) or Path(model.name).is_absolute()
    return Path(model.name).expanduser().resolve() if is_path else None


def _resident(model: ModelSpec) -> Resident:
    key = str(_folder(model) or model.name)
    if key not in _residents:
        validate(model)
        if not _residents:
            background.at_exit(unload)
        _residents[key] = Resident(model, _folder(model))
    return _residents[key]


def options_of(request: Request) -> dict[str, Any]:
    messages = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        role = "assistant" if isinstance(message, AssistantMessage) else "user"
        messages.append({"role": role, "content": message.text})
    options: dict[str, Any] = {
        "messages": messages,
        "max_tokens": request.max_tokens or MAX_TOKENS,
        "temperature": request.temperature or 0.0,
        "stop_seqs": list(request.stop) or None,
    }
    if request.temperature:
        options |= {"top_k": 40, "top_p": 0.95}
    if request.schema is not None:
        # Left free to choose, a small model can emit white space until its tokens run out.
        spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        schema = {**request.schema, "x-guidance": spacing}
        options |= {"grammar": json.dumps(schema), "grammar_type": "json_schema"}
    elif request.pattern is not None:
        options |= {"grammar": request.pattern, "grammar_type": "regex"}
    return options
