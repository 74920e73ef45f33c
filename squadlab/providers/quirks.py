"""What a server's rejections have taught us about a model, kept until Python exits."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from squadlab.errors import BadRequestError, ProviderError
from squadlab.providers.endpoints import own_url
from squadlab.providers.request import Request
from squadlab.values.conversation import Message, ToolResult
from squadlab.values.model import Effort, ModelSpec

COMMON_EFFORT: dict[Effort, Effort] = {
    "none": "low",
    "minimal": "low",
    "xhigh": "high",
    "max": "high",
}
SMALLEST_LIMIT = 1024

_NO_TOOLS = (
    r"not support tools|tools? (use |calling )?(is|are) not supported|that support tool use"
    r"|requires --jinja|enable-auto-tool-choice"
)
_NO_IMAGES = (
    r"not support (image|vision|multimodal)|image.{0,40}(not|only) supported|that support image"
    r"|not a multimodal model"
)
_LIMIT = r"max_?(completion_|output_?)?tokens"
_TOO_LARGE = r"too large|at most|less than|maximum (allowed|value)|valid range|must be <="


@dataclass(frozen=True, slots=True)
class Quirks:
    tools: bool = True
    images: bool = True
    temperature: bool = True
    stream_options: bool = True
    efforts: Literal["all", "common", "none"] = "all"
    limit_field: str = "max_tokens"
    reply_limit: int | None = None

    def fit(self, request: Request) -> Request:
        """The request without what the model is known to reject."""
        if self is NONE:
            return request
        effort = None if self.efforts == "none" else request.effort
        if effort and self.efforts == "common":
            effort = COMMON_EFFORT.get(effort, effort)
        return replace(
            request,
            messages=request.messages if self.images else [*map(_in_words, request.messages)],
            temperature=request.temperature if self.temperature else None,
            effort=effort,
            max_tokens=min(filter(None, (request.max_tokens, self.reply_limit)), default=None),
        )


NONE = Quirks()
_known: dict[tuple[str, str | None], Quirks] = {}


def of(model: ModelSpec) -> Quirks:
    return _known.get((model.id, own_url(model)), NONE)


def learn(model: ModelSpec, sent: Request, sent_with: Quirks, error: ProviderError) -> bool:
    """Remember what a rejection says. True if the request is worth sending again."""
    complaint = str(error).replace(model.name, "").lower()
    lesson = _about_abilities(sent_with, sent, complaint)
    if lesson is None and isinstance(error, BadRequestError):
        lesson = _about_parameters(sent_with, sent, complaint)
    if lesson is None or lesson == sent_with or (model.tool_calls and not lesson.tools):
        return False
    if of(model) == sent_with:  # Otherwise a parallel call has learnt something meanwhile.
        _known[model.id, own_url(model)] = lesson
    return True


def _about_abilities(known: Quirks, sent: Request, complaint: str) -> Quirks | None:
    """Servers report these as 400, 404 or 500."""
    if sent.tools and re.search(_NO_TOOLS, complaint):
        return replace(known, tools=False)
    if re.search(_NO_IMAGES, complaint) and any(map(_has_images, sent.messages)):
        return replace(known, images=False)
    window = re.search(r"maximum context length is (\d+)", complaint)
    if window and (sent.max_tokens or 0) * 2 > int(window[1]) >= SMALLEST_LIMIT:
        return replace(known, reply_limit=int(window[1]) // 4)
    return None


def _about_parameters(known: Quirks, sent: Request, complaint: str) -> Quirks | None:
    if sent.effort and re.search(r"effort|thinking", complaint) and "block" not in complaint:
        return replace(known, efforts="common" if sent.effort in COMMON_EFFORT else "none")
    if sent.temperature is not None and "temperature" in complaint:
        return replace(known, temperature=False)
    if "stream_options" in complaint:
        return replace(known, stream_options=False)
    if re.search(_LIMIT, complaint) and re.search(_TOO_LARGE, complaint):
        halved = (sent.max_tokens or 0) // 2
        return replace(known, reply_limit=halved) if halved >= SMALLEST_LIMIT else None
    if "max_completion_tokens" in complaint:
        return replace(known, limit_field="max_completion_tokens")
    return None


def _has_images(message: Message) -> bool:
    return isinstance(message, ToolResult) and bool(message.images)


def _in_words(message: Message) -> Message:
    if not _has_images(message):
        return message
    text = f"{message.text}\n(The image is left out: this model cannot see images.)"
    return message.model_copy(update={"text": text, "images": ()})
