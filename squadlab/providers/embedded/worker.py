"""The model's own process: a JSON line on stdin is an order, and lines on stdout answer it.

An order ends with a line that holds `result` or `error`. This file runs as a script and imports
nothing of squadlab, so that it starts however the parent found the package.
"""

import io
import json
import os
import queue
import random
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

NEEDED = ["*.safetensors", "*.json", "*.jinja", "tokenizer.model"]
UNWANTED = ["*/*", "consolidated*", "trainer_state.json"]

Send = Callable[..., None]


class RefusedError(Exception):
    """The message is fit to show to the user."""


class TooLongError(RefusedError):
    """The prompt leaves no room for a reply."""


class Worker:
    def __init__(self, send: Send) -> None:
        self.send = send
        self.cancelled = threading.Event()
        self.runner: Any = None
        self._last: list[dict[str, str]] = []
        self._repeats = 0

    def fetch(self, repository: str) -> Any:
        from huggingface_hub import errors, snapshot_download

        wanted: dict[str, Any] = {"allow_patterns": NEEDED, "ignore_patterns": UNWANTED}
        try:
            folder = snapshot_download(repository, local_files_only=True, **wanted)
            if is_whole(Path(folder)):
                return folder
        except (errors.LocalEntryNotFoundError, errors.IncompleteSnapshotError):
            pass
        try:
            folder = snapshot_download(repository, tqdm_class=reporting_bar(self.send), **wanted)
        except (errors.RepositoryNotFoundError, errors.LocalEntryNotFoundError) as error:
            raise RefusedError(
                f"The Hugging Face hub did not deliver {repository!r}. Check the name and your "
                "connection, and set HF_TOKEN if the model is private or gated. "
                f"({first_line(error.__cause__ or error)})"
            ) from error
        if not is_whole(Path(folder)):
            raise RefusedError(
                f"{repository!r} lacks config.json, tokenizer.json or *.safetensors. "
                "Choose a repository that has them, or serve this one with Ollama."
            )
        return folder

    def load(self, folder: str, quantization: str | None) -> None:
        from mistralrs import Runner, Which

        which: Any = Which.Plain(model_id=folder)
        # Batches fail on a CPU, and each cached prefix can take hundreds of megabytes.
        self.runner = Runner(which, in_situ_quant=quantization, max_seqs=1, prefix_cache_n=2)
        # On a CPU the sampler always starts from one seed, and refuses another. Drawing a few
        # tokens keeps a second try in a new process from repeating the first.
        greeting = [{"role": "user", "content": "Hi"}]
        draws = random.randint(1, 16)
        list(self._stream(messages=greeting, max_tokens=draws, temperature=1.0, ignore_eos=True))

    def generate(self, messages: list[dict[str, str]], max_tokens: int, **options: Any) -> Any:
        room = self._room(messages)
        samples_again = options["temperature"] and messages == self._last
        self._last, self._repeats = messages, self._repeats + 1 if samples_again else 0
        # mistralrs reads a prompt anew if all of it is cached, but not if only its end differs.
        ending = messages[-1]["content"] + "\n" * (self._repeats % 5)
        messages = [*messages[:-1], messages[-1] | {"content": ending}]
        for chunk in self._stream(messages=messages, max_tokens=min(max_tokens, room), **options):
            if self.cancelled.is_set():
                return None  # The engine stops as soon as its stream is dropped.
            choice = chunk.choices[0]
            if choice.delta.content:
                self.send(text=choice.delta.content)
            if choice.finish_reason:
                return {
                    "finish": choice.finish_reason,
                    "input_tokens": chunk.usage.prompt_tokens,
                    "output_tokens": chunk.usage.completion_tokens,
                }
        raise RuntimeError("the reply ended without a reason")

    def _stream(self, **options: Any) -> Any:
        from mistralrs import ChatCompletionRequest

        request = ChatCompletionRequest(model="default", stream=True, **options)
        return self.runner.send_chat_completion_request(request)

    def _room(self, messages: list[dict[str, str]]) -> int:
        window: int = self.runner.max_sequence_length()
        text = "\n".join(message["content"] for message in messages)
        template = 32 + 6 * len(messages)
        used = len(self.runner.tokenize_text(text + "\n", False, None)) + template
        if used >= window:
            raise TooLongError(f"The conversation has {used} tokens, and the model holds {window}.")
        return window - used


def is_whole(folder: Path) -> bool:
    """An interrupted download leaves a folder that lacks some files."""
    index = folder / "model.safetensors.index.json"
    weights = {"model.safetensors"}
    if index.exists():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    names = {"config.json", "tokenizer.json", "tokenizer_config.json", *weights}
    return all((folder / name).exists() for name in names)


def reporting_bar(send: Send) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        reported = 0.0

        def __init__(self, *args: Any, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            # The total grows as files begin, so the bar would be full before the weights do.
            has_weights = self.unit == "B" and (self.total or 0) > 50e6
            if has_weights and time.monotonic() - Bar.reported > 0.2:
                Bar.reported = time.monotonic()
                send(done=self.n, total=self.total)

    return Bar


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def listen(orders: queue.SimpleQueue[dict[str, Any]], cancelled: threading.Event) -> None:
    for line in sys.stdin.buffer:
        order = json.loads(line)
        if order["do"] == "cancel":
            cancelled.set()
        else:
            cancelled.clear()
            orders.put(order)
    os._exit(0)


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # mistralrs logs to stdout.

    def send(**line: Any) -> None:
        answers.write(json.dumps(line) + "\n")

    worker = Worker(send)
    orders: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(orders, worker.cancelled), daemon=True).start()
    while order := orders.get():
        try:
            send(result=getattr(worker, order.pop("do"))(**order))
        except Exception as error:
            send(error=first_line(error), kind=type(error).__name__)


if __name__ == "__main__":
    main()
