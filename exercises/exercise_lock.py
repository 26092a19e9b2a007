"""Grant a lock to one client at a time, even if clients freeze or die.

Answer `acquire` with a `token`, or refuse it. A holder sends `renew` with its token every third of
`self.params["ttl_us"]`, and `release` at the end; neither needs an answer. It works on whatever you
say, and shows its token to a store that may turn away any below the highest it has seen.
splitbrain.py lists all that a node can do, and exercise-lock.toml the faults that it will meet.
"""

from splitbrain import Message, Node, run


class Server(Node):
    def on_start(self) -> None:
        self.holder = ""

    def on_acquire(self, request: Message) -> None:
        if self.holder:
            self.refuse(request)
            return
        self.holder = request.src
        self.note(f"grants the lock to {self.holder}")
        self.reply(request, token=1)

    def on_renew(self, request: Message) -> None:
        pass

    def on_release(self, request: Message) -> None:
        self.holder = ""
        self.note("frees the lock")


if __name__ == "__main__":
    run(Server)
