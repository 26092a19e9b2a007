"""Keep one number on several servers, so that they look like one that never fails.

A client sends any server `read`, `write` or `cas`. The number starts at 0. `refuse` promises that
nothing was done, and the client then tries again; if you cannot be sure, say nothing.
splitbrain.py lists all that a node can do, and exercise-register.toml the faults that it will meet.
"""

from splitbrain import Message, Node, run


class Server(Node):
    def on_start(self) -> None:
        self.value = 0

    def on_read(self, request: Message) -> None:
        self.reply(request, value=self.value)

    def on_write(self, request: Message) -> None:
        self.set(request["value"])
        self.reply(request)

    def on_cas(self, request: Message) -> None:
        if self.value != request["from"]:
            self.refuse(request)
            return
        self.set(request["to"])
        self.reply(request)

    def set(self, value: int) -> None:
        self.value = value
        self.show("value", value)


if __name__ == "__main__":
    run(Server)
