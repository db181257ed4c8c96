#!/usr/bin/env python3
"""Scripted stand-in for two streaming APIs: OpenAI's Chat Completions, and Gemini's.

Usage:
    mock-chat.py --script replies.json [--port 8765] [--record requests.jsonl]

The flags, the script and the record are those of mock-anthropic.py. Of a reply it takes `text`,
`tools`, `delay`, and `status` with `message`.
"""

import importlib
import json
import sys
import time

sys.dont_write_bytecode = True
base = importlib.import_module("mock-anthropic")


def chat_conditions(body):
    """The request, in the form in which a script's conditions are tested."""
    system = [m for m in body["messages"] if m["role"] in ("system", "developer")]
    return {**body, "system": system}


def chat_chunks(reply):
    calls = [
        {"index": index, "id": base.new_id("call"), "type": "function",
         "function": {"name": tool["name"], "arguments": json.dumps(tool["input"])}}
        for index, tool in enumerate(reply.get("tools", []))
    ]
    delta = {"role": "assistant", "content": reply.get("text", "")}
    head = {"id": base.new_id("chatcmpl"), "object": "chat.completion.chunk", "model": "mock",
            "created": int(time.time())}
    yield {**head, "choices": [{"index": 0, "delta": delta | ({"tool_calls": calls} if calls else {})}]}
    yield {**head, "usage": {"prompt_tokens": 120, "completion_tokens": 8, "total_tokens": 128},
           "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]}


def gemini_conditions(body):
    messages = [{**it, "role": "assistant" if it.get("role") == "model" else "user"}
                for it in body["contents"]]
    tools = [tool for tool in body.get("tools", []) if tool.get("functionDeclarations")]
    return {"messages": messages, "system": body.get("systemInstruction"), "tools": tools}


def gemini_chunks(reply):
    parts = [{"text": reply["text"]}] if "text" in reply else []
    parts += [{"functionCall": {"name": it["name"], "args": it["input"]}} for it in reply.get("tools", [])]
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
           "usageMetadata": {"promptTokenCount": 120, "candidatesTokenCount": 8, "totalTokenCount": 128}}


class Handler(base.Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        is_chat = self.path.endswith("/chat/completions")
        if not is_chat and ":streamGenerateContent" not in self.path:
            return self.do_GET()
        with self.server.lock:
            index, reply = self.server.script.take((chat_conditions if is_chat else gemini_conditions)(body))
            self.record(body, index)
        time.sleep(reply.get("delay", 0))
        if "status" in reply:
            return self.send_api_error(reply["status"], "invalid_request_error", reply["message"])
        self.begin(200, "text/event-stream")
        events = [json.dumps(chunk) for chunk in (chat_chunks if is_chat else gemini_chunks)(reply)]
        for event in events + ["[DONE]"] * is_chat:
            self.wfile.write(f"data: {event}\n\n".encode())


if __name__ == "__main__":
    base.main(Handler, __doc__)
