"""Servers for splitbrain's exercises, in Python 3.9 or later. It needs only the standard library.

Subclass Node, give it an `on_TYPE(self, message)` for each type of message, and call `run`.
Keep all state in `self`, and take time and chance only from `self`: then every seed replays.
`print` goes to standard error, which `splitbrain replay` shows, and `breakpoint()` stops only
under `splitbrain replay --debug`.
"""

from __future__ import annotations

import json
import os
import sys
from collections import deque
from collections.abc import Callable
from random import Random
from typing import Any

Action = dict[str, Any]


class Message(dict[str, Any]):
    """A message's body, as in `message["value"]`, and the node that sent it."""

    __slots__ = ("src",)
    src: str


class Node:
    """One server. A crash throws it away, and a restart makes a new one."""

    name: str
    """Such as "server-2"."""
    servers: list[str]
    """Every server, this one too."""
    peers: list[str]
    """The other servers."""
    params: dict[str, Any]
    """The scenario's parameters. A time such as `ttl` is also there as `ttl_us`."""
    disk: dict[str, Any]
    """What the disk held when this node started."""
    wall_us: int
    """The wall clock, in microseconds since 1970. It can drift, and step either way."""
    monotonic_us: int
    """The monotonic clock. It can drift, and never steps."""

    _actions: list[Action]
    _syncs: deque[Callable[[], object] | None]
    _seed: int
    _random: Random | None

    def on_start(self) -> None:
        """The node boots, for the first time or after a crash."""

    def on_timer(self, name: str) -> None:
        """A timer is due."""

    @property
    def random(self) -> Random:
        """Random numbers that follow the seed."""
        if self._random is None:
            self._random = Random(self._seed)
        return self._random

    def send(self, to: str, type: str, /, **fields: Any) -> None:
        """Sends a message, which may be lost, late or repeated."""
        self._actions.append({"send": to, "body": _copy({"type": type, **fields})})

    def reply(self, request: Message, /, **fields: Any) -> None:
        """Answers a request with TYPE_ok."""
        self.send(request.src, request["type"] + "_ok", in_reply_to=request["msg_id"], **fields)

    def refuse(self, request: Message) -> None:
        """Answers with `error`: a promise that the request has had no effect, and never will."""
        self.send(request.src, "error", in_reply_to=request["msg_id"])

    def set_timer(self, name: str, after_us: float) -> None:
        """Has `on_timer(name)` called once, by the monotonic clock. Setting it again moves it."""
        self._actions.append({"timer": name, "after_us": after_us})

    def cancel_timer(self, name: str) -> None:
        self._actions.append({"timer": name, "after_us": None})

    def save(self, key: str, value: Any) -> None:
        """Writes to the disk. That outlives a crash at once, and a power loss once it is synced."""
        self._actions.append({"save": key, "value": _copy(value)})

    def sync(self, then: Callable[[], object] | None = None) -> None:
        """Makes all that is saved durable, and then calls `then`. Messages come in meanwhile."""
        self._actions.append({"sync": True})
        self._syncs.append(then)

    def show(self, name: str, value: Any) -> None:
        """Shows a part of the state in pictures. The name "role" also draws a bar."""
        self._actions.append({"show": name, "value": _copy(value)})

    def note(self, text: str) -> None:
        """Adds a step to the story. It reads on from the node's name: "stands for election"."""
        self._actions.append({"note": text})

    def _take(self, event: dict[str, Any]) -> list[Action]:
        self.wall_us, self.monotonic_us = event["wall_us"], event["monotonic_us"]
        self._actions = []
        kind = event["event"]
        if kind == "message":
            message = Message(event["body"])
            message.src = event["src"]
            handler = getattr(self, "on_" + message["type"], None)
            if handler is None:
                raise NotImplementedError(
                    f"{type(self).__name__} has no on_{message['type']}(self, message)"
                )
            handler(message)
        elif kind == "timer":
            self.on_timer(event["name"])
        elif kind == "synced":
            then = self._syncs.popleft()
            if then is not None:
                then()
        elif kind == "start":
            self.name, self.servers = event["node"], event["servers"]
            self.peers = [server for server in self.servers if server != self.name]
            self.params, self.disk = event["params"], event["disk"]
            self._syncs, self._seed, self._random = deque(), event["random"], None
            self.on_start()
        return self._actions


def _copy(value: Any) -> Any:
    """What is sent or saved is the value as it is now, whatever the handler does to it next."""
    if isinstance(value, dict):
        return {key: _copy(it) if isinstance(it, _NESTED) else it for key, it in value.items()}
    if isinstance(value, (list, tuple)):
        return [_copy(it) if isinstance(it, _NESTED) else it for it in value]
    return value


_NESTED = (dict, list, tuple)

# The wire is taken as this file is imported, so that nothing else can write to it.
_WIRE_IN, _WIRE_OUT = open(os.dup(0), "rb"), open(os.dup(1), "wb")
os.dup2(2, 1)
sys.stdout = sys.stderr
if os.environ.get("SPLITBRAIN_DEBUG"):
    os.dup2(os.open("/dev/tty", os.O_RDONLY), 0)
else:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.breakpointhook = lambda *_, **__: None


def run(make: Callable[[], Node]) -> None:
    """Takes every server's turns until splitbrain is done. `make` is your class."""
    nodes: dict[str, Node] = {}
    encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
    for line in _WIRE_IN:
        event = json.loads(line)
        if event["event"] == "start":
            nodes[event["node"]] = make()
        _WIRE_OUT.write(encode({"actions": nodes[event["node"]]._take(event)}).encode() + b"\n")
        _WIRE_OUT.flush()
