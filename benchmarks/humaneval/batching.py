"""The embedded model's weights in PyTorch, answering many requests at once.

A processor spends most of a token's time fetching weights, and a batch fetches them once. The
embedded runtime cannot batch there. Prompts, grammars and sampling are the same as its own.
"""

import asyncio
import queue
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import llguidance
import llguidance.hf
import torch
from torch.nn.functional import scaled_dot_product_attention as attend
from transformers import AttentionInterface, AutoModelForCausalLM, AutoTokenizer

from squadlab.providers import embedded
from squadlab.providers.request import Reply, Request
from squadlab.values.conversation import AssistantMessage
from squadlab.values.model import ModelSpec
from squadlab.values.usage import Usage

MOST_AT_ONCE = 48
PROMPTS_KEPT = 32


@dataclass(eq=False)
class Sequence:
    options: dict[str, Any]
    prompt: tuple[int, ...]
    grammar: Any
    answer: Future[tuple[str, Usage, Any]] = field(default_factory=Future)
    tokens: list[int] = field(default_factory=list)
    cached: int = 0
    memory: Any = None
    """Keys and values, by layer."""


def _attention(layer: Any, query: Any, *new: Any, batch: list[Sequence], **_: Any) -> Any:
    """The sequences' new tokens lie end to end. Each attends to its own sequence."""
    parts, start = [], 0
    for one in batch:
        length, memory = len(one.tokens), one.memory[layer.layer_idx]
        own = slice(start, start := start + length - one.cached)
        for store, states in zip(memory, new[:2], strict=True):
            store[:, :, one.cached : length] = states[:, :, own]
        # On a processor, attention is three times as fast in float32.
        asked, known = query[:, :, own].float(), memory[..., :length, :].float()
        parts.append(attend(asked, *known, is_causal=not one.cached, enable_gqa=True))
    return torch.cat(parts, dim=2).transpose(1, 2).to(query.dtype), None


def _packed(weight: Any, inputs: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, None, "none", [], "")


class Batcher:
    def __init__(self, name: str) -> None:
        AttentionInterface.register("sequences", _attention)
        self._model = AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.bfloat16, attn_implementation="sequences"
        )
        for layer in self._model.modules():
            if isinstance(layer, torch.nn.Linear):  # Or every call would lay its weights out anew.
                weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data, MOST_AT_ONCE)
                layer.forward, layer.weight = partial(_packed, weight), None
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._vocabulary = llguidance.hf.from_tokenizer(self._tokenizer)
        self._read: dict[tuple[int, ...], Any] = {}
        self.waiting: queue.SimpleQueue[Sequence] = queue.SimpleQueue()
        self.batch: list[Sequence] = []

    def submit(self, options: dict[str, Any]) -> Future[tuple[str, Usage, Any]]:
        prompt = self._tokenizer.apply_chat_template(
            options["messages"], add_generation_prompt=True, return_dict=False
        )
        grammar = None
        if "grammar" in options:
            rules = llguidance.grammar_from(options["grammar_type"], options["grammar"])
            grammar = llguidance.LLMatcher(self._vocabulary, rules)
        self.waiting.put(one := Sequence(options, tuple(prompt), grammar, tokens=list(prompt)))
        return one.answer

    @torch.inference_mode()
    def step(self) -> None:
        """One more token for each sequence."""
        while len(self.batch) < MOST_AT_ONCE and not self.waiting.empty():
            self.batch.append(self._with_memory(self.waiting.get()))
        if not self.batch:
            return
        places = [range(one.cached, len(one.tokens)) for one in self.batch]
        logits = self._model(
            torch.tensor([[token for one in self.batch for token in one.tokens[one.cached :]]]),
            position_ids=torch.tensor([[place for own in places for place in own]]),
            logits_to_keep=torch.tensor(list(map(len, places))).cumsum(0) - 1,
            use_cache=False,
            batch=self.batch,
        ).logits[0]
        for one, scores in zip(self.batch, logits.float(), strict=True):
            one.cached = len(one.tokens)
            one.tokens.append(_chosen(one, scores))
            self._answer_if_ended(one)
        self.batch = [one for one in self.batch if not one.answer.done()]

    def _with_memory(self, one: Sequence) -> Sequence:
        config, room = self._model.config, len(one.prompt) + one.options["max_tokens"]
        shape = (config.num_hidden_layers, 2, 1, config.num_key_value_heads, room, config.head_dim)
        one.memory = torch.empty(shape, dtype=torch.bfloat16)
        if (known := self._read.pop(one.prompt, None)) is not None:
            one.cached = len(one.prompt) - 1
            one.memory[..., : one.cached, :] = known[..., : one.cached, :]
        return one

    def _answer_if_ended(self, one: Sequence) -> None:
        written = one.tokens[len(one.prompt) :]
        text = whole = self._tokenizer.decode(written, skip_special_tokens=True)
        for stop in one.options["stop_seqs"] or ():
            text = text.partition(stop)[0]
        stopped = text != whole or written[-1] == self._tokenizer.eos_token_id
        if stopped or len(written) == one.options["max_tokens"]:
            self._read[one.prompt] = one.memory
            self._read = dict(list(self._read.items())[-PROMPTS_KEPT:])
            usage = Usage(input_tokens=len(one.prompt), output_tokens=len(written))
            one.answer.set_result((text, usage, "stop" if stopped else "length"))


def _chosen(one: Sequence, scores: Any) -> int:
    if one.grammar:
        allowed = torch.frombuffer(bytearray(one.grammar.compute_logit_bias()), dtype=torch.uint8)
        scores = scores.masked_fill(allowed == 0, -torch.inf)
    token = scores.argmax()
    if temperature := one.options["temperature"]:
        chances, best = (scores / temperature).softmax(0).topk(one.options["top_k"])
        within = chances.cumsum(0) - chances < one.options["top_p"]
        token = best[(chances * within).multinomial(1)]
    if one.grammar:
        one.grammar.consume_token(int(token))
    return int(token)


class Runtime:
    """Stands in for `embedded.complete`. The models take turns on one thread."""

    def __init__(self, *models: ModelSpec) -> None:
        torch.seed()
        self._batchers = {model.id: Batcher(model.name) for model in models}
        self._asked = threading.Event()
        threading.Thread(target=self._serve, daemon=True).start()

    async def complete(self, model: ModelSpec, request: Request) -> Reply:
        answer = self._batchers[model.id].submit(embedded.options_of(request))
        self._asked.set()
        text, usage, finish = await asyncio.shield(asyncio.wrap_future(answer))
        return Reply(AssistantMessage(text=text), model.id, usage, cost=0.0, finish=finish)

    def _serve(self) -> None:
        while self._asked.wait():
            self._asked.clear()
            for batcher in self._batchers.values():
                batcher.step()
                if batcher.batch or not batcher.waiting.empty():
                    self._asked.set()
