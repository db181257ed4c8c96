#!/usr/bin/env python3
"""Stands in for llama.cpp's `llama-server --embedding`.

A vector counts words, and the words on one line of the model's file count as one. Beside that
file, `pid` names the server and `asked` lists each text as a line of JSON. A text waits for as long
as a file `hold` has one of its words. A model's file that reads `broken` ends the server.
"""

import argparse
import json
import os
import re
import sys
import time
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

DIMENSION = 1024
LONGEST_TEXT = 1000

parser = argparse.ArgumentParser()
parser.add_argument("--model", type=Path, required=True)
parser.add_argument("--embedding", action="store_true", required=True)
parser.add_argument("--pooling", required=True)
parser.add_argument("--host", required=True)
parser.add_argument("--port", type=int, required=True)
args = parser.parse_args()

lines = [line.split() for line in args.model.read_text().splitlines()]
if lines == [["broken"]]:
    sys.exit("error loading model: invalid magic")
meanings = {word: line[0] for line in lines for word in line}


def is_held(words):
    try:
        return args.model.with_name("hold").read_text() in words
    except FileNotFoundError:
        return False


def embed(text):
    with args.model.with_name("asked").open("a") as asked:
        asked.write(json.dumps(text) + "\n")
    words = re.findall(r"\w+", text.lower())
    while is_held(words):
        time.sleep(0.02)
    vector = [0] * DIMENSION
    for word in words:
        slot = zlib.crc32(meanings.get(word, word).encode()) % DIMENSION
        vector[slot] += 4 if word in meanings else 1
    return vector


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200 if self.path == "/health" else 404, {})

    def do_POST(self):
        [text] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        if self.headers["Authorization"] != f"Bearer {os.environ['LLAMA_API_KEY']}":
            self.reply(401, {"error": {"message": "Invalid API Key"}})
        elif len(text) > LONGEST_TEXT:
            self.reply(500, {"error": {"message": "input is too large to process"}})
        else:
            self.reply(200, {"data": [{"index": 0, "embedding": embed(text)}]})

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


args.model.with_name("pid").write_text(str(os.getpid()))
HTTPServer((args.host, args.port), Handler).serve_forever()
