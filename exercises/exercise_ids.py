"""Give out ids, and never the same one twice.

A client sends `generate` to any server. Answer with an `id`: a number, a text or any other JSON.
splitbrain.py lists all that a node can do, and exercise-ids.toml the faults that it will meet.
"""

from splitbrain import Message, Node, run


class Server(Node):
    def on_start(self) -> None:
        self.count = 0

    def on_generate(self, request: Message) -> None:
        self.count += 1
        self.show("count", self.count)
        self.reply(request, id=self.count)


if __name__ == "__main__":
    run(Server)
