"""Have each transfer change all its accounts or none, and leave none waiting.

A client sends `transfer`, with a number `txn` and its `participants`. Reply once it surely commits,
or refuse it if it surely does not. Send a participant `prepare`, `commit` or `abort`, each with the
`txn`. It answers `prepare_ok`, `commit_ok`, `abort_ok` or `error`, with the `txn`, however often you
ask. It can commit only what it has prepared, and once prepared it waits for you for ever.
splitbrain.py lists all that a node can do, and exercise-commit.toml the faults that it will meet.
"""

from splitbrain import Message, Node, run


class Server(Node):
    def on_transfer(self, request: Message) -> None:
        for participant in request["participants"]:
            self.send(participant, "prepare", txn=request["txn"])
        self.reply(request)

    def on_prepare_ok(self, vote: Message) -> None:
        self.send(vote.src, "commit", txn=vote["txn"])

    def on_error(self, refusal: Message) -> None:
        pass

    def on_commit_ok(self, answer: Message) -> None:
        pass

    def on_abort_ok(self, answer: Message) -> None:
        pass


if __name__ == "__main__":
    run(Server)
