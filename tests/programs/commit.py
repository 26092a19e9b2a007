"""exercise-commit: a solution, and tempting wrong ones."""

from choose import choose
from splitbrain import Node

RESEND_US = 60_000
TRIES = 5


class Solution(Node):
    """Two-phase commit. What has no decision on disk after a restart is aborted."""

    def on_start(self):
        # Each open transaction's step, and the participants that have yet to answer it.
        self.open, self.requests, self.tries = {}, {}, {}
        for key, (step, participants) in self.disk.items():
            if step != "done":
                self.begin(int(key), "commit" if step == "commit" else "abort", participants)

    def on_transfer(self, request):
        self.requests[request["txn"]] = request
        self.begin(request["txn"], "prepare", request["participants"])

    def begin(self, txn, step, participants):
        """Nothing of a step is sent until it is on disk."""
        self.open.pop(txn, None)
        self.save(str(txn), [step, participants])

        def go_on():
            self.open[txn], self.tries[txn] = (step, participants, list(participants)), 0
            self.note(f"begins to {step} transaction {txn}")
            self.answer(txn, step)
            self.on_timer(str(txn))

        self.sync(go_on)

    def answer(self, txn, step):
        if step != "prepare" and txn in self.requests:
            (self.reply if step == "commit" else self.refuse)(self.requests.pop(txn))

    def on_timer(self, name):
        txn = int(name)
        if txn not in self.open:
            return
        step, participants, waiting = self.open[txn]
        self.tries[txn] += 1
        if step == "prepare" and self.tries[txn] > TRIES:
            return self.begin(txn, "abort", participants)
        for participant in waiting:
            self.send(participant, step, txn=txn)
        self.set_timer(name, RESEND_US)

    def heard(self, message):
        txn = message["txn"]
        step, participants, waiting = self.open.get(txn, ("", [], []))
        if message["type"] != step + "_ok" or message.src not in waiting:
            return
        waiting.remove(message.src)
        if not waiting and step == "prepare":
            self.begin(txn, "commit", participants)
        elif not waiting:
            del self.open[txn]
            self.save(str(txn), ["done", []])

    on_prepare_ok = on_commit_ok = on_abort_ok = heard

    def on_error(self, refusal):
        step, participants, _ = self.open.get(refusal["txn"], ("", [], []))
        if step == "prepare":
            self.begin(refusal["txn"], "abort", participants)


class TakesNoForYes(Solution):
    def on_error(self, refusal):
        refusal["type"] = self.open.get(refusal["txn"], [""])[0] + "_ok"
        self.heard(refusal)


class SendsOnce(Solution):
    def set_timer(self, name, after_us):
        pass


class GivesUp(Solution):
    """It tells an account of a decision for some time, but not for ever."""

    def on_timer(self, name):
        if self.tries.get(int(name), 0) <= TRIES:
            super().on_timer(name)


class NoLog(Solution):
    def save(self, key, value):
        pass


class ActsBeforeSyncing(Solution):
    def sync(self, then):
        super().sync()
        then()


class SaysYes(Node):
    """It tells every client that all is well, and does nothing."""

    def on_transfer(self, request):
        self.note("commits everywhere")
        self.reply(request)


class SaysNo(Solution):
    """It commits, and says that it has not."""

    def reply(self, request):
        self.refuse(request)


choose(globals())
