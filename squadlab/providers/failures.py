"""Turns what a provider says went wrong into the right class of error."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from squadlab import errors
from squadlab.errors import ProviderError

LONGEST_THROTTLE = 300
"""A server that asks for a longer wait, in seconds, is out of quota."""

_OVERFLOW = re.compile(
    r"context_length_exceeded|(prompt|input) (is )?too long|maximum (context|prompt) length"
    r"|exceed(s|ed)? (the |max )*(available )?context|input token count.*exceeds"
    r"|too large for model|reduce the length of the messages|request_too_large"
    r"|too_many_prompt_tokens|no user query|messages.{0,30}exceed.{0,30}(limit|tokens)"
)
# By code, since Gemini's words for a per-minute limit speak of quota and billing too.
_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|spend_limit_|billing_error|billing_hard_limit"
    r'|credit balance is too low|insufficient (balance|credits)|"quotaid": "[^"]*(perday|daily)'
    r"|limit: 0\b"
)
_BAD_KEY = re.compile(r"api_key_invalid|invalid_api_key|authentication_error|incorrect api key")
_NO_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|not a valid model|invalid[_ ]model|model_decommissioned"
    r"|model not (found|exist)|unknown[_ ]model"
)
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt|requires moderation")
_BAD_CALL = re.compile(r"tool_use_failed|output_parse_failed|json_validate_failed")

_BY_WORDS: tuple[tuple[re.Pattern[str], type[ProviderError]], ...] = (
    (_BAD_CALL, errors.MalformedReplyError),
    (_SPENT, errors.QuotaError),
    (_BAD_KEY, errors.AuthError),
    (_NO_MODEL, errors.UnknownModelError),
    (_OVERFLOW, errors.ContextOverflowError),
    (_FILTERED, errors.RefusalError),
)
_BY_STATUS: dict[int, type[ProviderError]] = {
    401: errors.AuthError,
    402: errors.QuotaError,
    403: errors.AuthError,
    404: errors.UnknownModelError,
    408: errors.ServerError,
    409: errors.ServerError,
    413: errors.ContextOverflowError,
    429: errors.ThrottledError,
}
_STATUS_BY_WORD = {"rate_limit": 429, "invalid_request": 400, "permission": 403, "not_found": 404}


def rejection(status: int, headers: Mapping[str, str], body: bytes) -> ProviderError:
    """The error of an HTTP answer that is not a success."""
    text = body.decode(errors="replace")
    try:
        report = json.loads(text)
    except ValueError:
        report = text
    error = _classified(report, status, _delay(headers))
    error.status = status
    # A gateway that gave up waiting, or a model that fumbled a call, may have done paid work.
    worked = status in (504, 524) or isinstance(error, errors.MalformedReplyError)
    error.cost = None if worked else 0.0
    return error


def reported(report: Any) -> ProviderError:
    """The error that arrived inside a reply with status 200."""
    fields = report if isinstance(report, dict) else {}
    codes = [str(fields.get(name)) for name in ("status_code", "code", "type")]
    numbers = (int(code) for code in codes if re.fullmatch(r"[45]\d\d", code))
    words = (status for word, status in _STATUS_BY_WORD.items() if word in " ".join(codes))
    return _classified(report, next(numbers, None) or next(words, 500), None)


def _classified(report: Any, status: int, delay: float | None) -> ProviderError:
    everything = json.dumps(report).lower()
    if delay is None and (found := re.search(r'"retrydelay": "(\d+(\.\d+)?)s"', everything)):
        delay = float(found[1])
    kind = next((kind for words, kind in _BY_WORDS if words.search(everything)), None)
    if status == 429 and kind is not errors.QuotaError:
        kind = errors.QuotaError if (delay or 0) > LONGEST_THROTTLE else errors.ThrottledError
    otherwise = errors.ServerError if status >= 500 else errors.BadRequestError
    error = (kind or _BY_STATUS.get(status, otherwise))(_message(report) or "no reason given")
    error.retry_after = delay
    return error


def _message(report: Any) -> str:
    if isinstance(report, list) and report:
        return _message(report[0])
    if not isinstance(report, dict):
        return str(report or "")
    if isinstance(report.get("error"), dict):
        return _message(report["error"])
    said = report.get("message") or report.get("error") or report.get("detail") or report
    upstream = report["metadata"].get("raw") if isinstance(report.get("metadata"), dict) else None
    return f"{said}: {upstream}" if upstream else str(said)


def _delay(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            if math.isfinite(seconds := float(headers.get(name, "")) / per_second):
                return max(0.0, seconds)
        except ValueError:
            continue
    try:
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    except (KeyError, ValueError):
        return None
