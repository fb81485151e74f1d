"""Reads a streamed reply as its bytes arrive: OpenAI's server-sent events, or Ollama's JSON lines."""

from typing import Any

from pydantic_core import from_json

from probes.load.metrics import Reply

SHOWN_BYTES = 300
LONGEST_LINE_BYTES = 2**25
FAILED_FINISHES = ("error", "abort")


def error_text(answer: Any) -> str:
    """The message in any of the shapes that servers give an error."""
    while isinstance(answer, dict) and (
        inner := answer.get("error") or answer.get("message") or answer.get("detail")
    ):
        answer = inner
    return " ".join(str(answer).split())


def body_text(body: bytes) -> str:
    try:
        return error_text(from_json(body))
    except ValueError:
        return error_text(body.decode(errors="replace"))


def _token_count(stated: Any) -> int | None:
    return count if stated not in (None, "") and 0 <= (count := int(stated)) < 2**31 else None


class EventStream:
    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self.is_over = False  # nothing that follows can matter
        self._rest = self._stray = b""
        self._finished_s = self._last_choice_s = 0.0
        self._shows_reasoning = self._is_error_event = False

    def feed(self, received: bytes, now_s: float) -> None:
        *lines, self._rest = (self._rest + received).split(b"\n")
        try:
            for line in lines:
                if len(line) > 1:
                    self._line(line, now_s)
        except (ValueError, TypeError, AttributeError, LookupError, OverflowError):
            self._fail(f"not an event of this API: {body_text(line)}")
        if len(self._rest) > LONGEST_LINE_BYTES:
            self._fail("the reply is not a stream of lines")

    def close(self, now_s: float) -> None:
        self.feed(b"\n", now_s)
        reply = self.reply
        if reply.output_tokens == 1 and self._finished_s and not reply.text_chunks:
            reply.first_token_s = self._finished_s  # the only token was the end of the text
        elif not reply.text_chunks:
            self._fail(f"not a stream: {body_text(self._stray)}" if self._stray else "the reply was empty")
        elif not self._finished_s:
            self._fail("the stream was cut before it finished")
        # Special tokens and parts of a character have no text, but take their time.
        if reply.tokens > reply.text_chunks:
            reply.last_token_s = max(reply.last_token_s, self._last_choice_s)

    def _line(self, line: bytes, now_s: float) -> None:
        if line.startswith(b"data:"):
            if self._is_error_event:
                self._fail(body_text(line[5:]))
            elif len(line) < 16 and b"[DONE]" in line:
                self._finished_s = self._finished_s or now_s
            elif len(line) > 7:
                self._event(from_json(line[5:]), now_s)
        elif line.startswith(b"event:"):
            self._is_error_event = b"error" in line
        elif line.startswith(b"error:"):
            self._fail(body_text(line[6:]))
        elif not line.startswith((b":", b"id:", b"retry:")) and len(self._stray) < SHOWN_BYTES:
            self._stray += line

    def _event(self, event: dict[str, Any], now_s: float) -> None:
        if choices := event.get("choices"):
            choice, self._last_choice_s = choices[0], now_s
            delta = choice.get("delta") or choice
            if delta.get("content") or choice.get("text") or delta.get("tool_calls"):
                self._token(now_s)
            elif delta.get("reasoning_content") or delta.get("reasoning"):
                self._shows_reasoning = True
                self._token(now_s)
            if reason := choice.get("finish_reason"):
                self._finished_s = now_s
                if reason in FAILED_FINISHES:
                    self._fail(error_text(event.get("error") or f"the server ended the reply with {reason}"))
        if event.get("error") or event.get("object") == "error":
            self._fail(error_text(event))
        # Ollama sends a usage of zeros with every chunk.
        if (usage := event.get("usage")) and usage.get("completion_tokens"):
            self._counts(usage["completion_tokens"], usage.get("prompt_tokens"))
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            reasoned = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
            self.reply.cached_tokens = _token_count(cached)
            self.reply.hides_reasoning = bool(reasoned) and not self._shows_reasoning

    def _token(self, now_s: float) -> None:
        reply = self.reply
        if not reply.text_chunks:
            reply.first_token_s = now_s
        reply.last_token_s = now_s
        reply.text_chunks += 1
        reply.first_read_chunks += now_s == reply.first_token_s

    def _counts(self, output_tokens: Any, input_tokens: Any) -> None:
        self.reply.output_tokens = _token_count(output_tokens) or None
        self.reply.input_tokens = _token_count(input_tokens) or None

    def _fail(self, cause: str) -> None:
        self.reply.error = self.reply.error or cause
        self.is_over = True


class OllamaStream(EventStream):
    def _line(self, line: bytes, now_s: float) -> None:
        event = from_json(line)
        self._last_choice_s = now_s
        if event.get("response") or event.get("thinking"):
            self._token(now_s)
        if event.get("error"):
            self._fail(error_text(event))
        elif event.get("done"):
            self._finished_s = now_s
            self._counts(event.get("eval_count"), event.get("prompt_eval_count"))
