"""exercise-register: Raft, with the names of the paper's figure 2, and tempting wrong ones."""

from choose import choose
from splitbrain import Node

HEARTBEAT_US = 80_000
ELECTION_US = (250_000, 500_000)


class Solution(Node):
    """Every operation, reads too, goes through the log of the leader that its client reaches."""

    def on_start(self):
        self.current_term = self.disk.get("term", 0)
        self.voted_for = self.disk.get("vote")
        self.log = [self.disk[f"log {index}"] for index in range(self.disk.get("length", 0))]
        self.commit_index, self.value = 0, 0
        self.become("follower")
        self.wait_for_leader()

    def become(self, role):
        self.role, self.waiting = role, {}
        self.show("role", role)

    def wait_for_leader(self):
        self.set_timer("election", self.random.randint(*ELECTION_US))

    def term_at(self, index):
        return self.log[index - 1][0] if index else 0

    def set_term(self, term, vote):
        self.current_term, self.voted_for = term, vote
        self.save("term", term)
        self.save("vote", vote)

    def put(self, index, entry):
        """Makes `entry` the last of the log, after the first `index`."""
        self.log[index:] = [entry]
        self.save(f"log {index}", entry)
        self.save("length", len(self.log))

    def tell(self, to, kind, **fields):
        """Whatever a server says rests on its disk."""
        term = self.current_term
        self.sync(lambda: self.send(to, kind, term=term, **fields))

    def is_current(self, message):
        if message["term"] > self.current_term:
            self.set_term(message["term"], None)
            self.become("follower")
        return message["term"] == self.current_term

    def on_timer(self, name):
        if name == "heartbeat" and self.role == "leader":
            self.replicate()
        elif name == "election":
            self.wait_for_leader()
            if self.role != "leader":
                self.stand()

    def stand(self):
        self.set_term(self.current_term + 1, self.name)
        self.become("candidate")
        self.votes = set()
        for peer in self.peers:
            self.tell(peer, "request_vote", last=[self.term_at(len(self.log)), len(self.log)])

    def on_request_vote(self, request):
        is_fit = self.is_current(request) and self.voted_for in (None, request.src)
        granted = is_fit and request["last"] >= [self.term_at(len(self.log)), len(self.log)]
        if granted:
            self.set_term(self.current_term, request.src)
            self.wait_for_leader()
        self.tell(request.src, "vote", granted=granted)

    def on_vote(self, vote):
        if self.is_current(vote) and self.role == "candidate" and vote["granted"]:
            self.votes.add(vote.src)
            if len(self.votes) + 1 > len(self.servers) // 2:
                self.become("leader")
                self.note(f"leads in term {self.current_term}")
                self.next_index = dict.fromkeys(self.peers, len(self.log) + 1)
                self.match_index = dict.fromkeys(self.servers, 0)
                self.append({"type": "read"})

    def append(self, operation):
        self.put(len(self.log), [self.current_term, operation])
        term, length = self.current_term, len(self.log)
        self.sync(lambda: term == self.current_term and self.matched(self.name, length))
        self.replicate()

    def replicate(self):
        for peer in self.peers:
            before = self.next_index[peer] - 1
            fields = {"entries": self.log[before:], "commit": self.commit_index}
            prev = [before, self.term_at(before)]
            self.send(peer, "append", term=self.current_term, prev=prev, **fields)
        self.set_timer("heartbeat", HEARTBEAT_US)

    def on_append(self, request):
        if not self.is_current(request):
            return self.tell(request.src, "appended", matches=None, hint=None)
        if self.role != "follower":
            self.become("follower")
        self.wait_for_leader()
        index, term = request["prev"]
        if index > len(self.log) or self.term_at(index) != term:
            return self.tell(request.src, "appended", matches=None, hint=self.commit_index)
        for entry in request["entries"]:
            if index == len(self.log) or self.log[index][0] != entry[0]:
                self.put(index, entry)
            index += 1
        self.commit(min(request["commit"], index))
        self.tell(request.src, "appended", matches=index, hint=None)

    def on_appended(self, answer):
        if not self.is_current(answer) or self.role != "leader":
            return
        if answer["matches"] is not None:
            self.matched(answer.src, answer["matches"])
        elif answer["hint"] is not None:
            self.next_index[answer.src] = min(answer["hint"], len(self.log)) + 1

    def matched(self, server, index):
        self.match_index[server] = max(self.match_index[server], index)
        self.next_index[server] = self.match_index[server] + 1
        on_majority = sorted(self.match_index.values())[(len(self.servers) - 1) // 2]
        if self.term_at(on_majority) == self.current_term:
            self.commit(on_majority)

    def commit(self, index):
        while self.commit_index < index:
            operation = self.log[self.commit_index][1]
            self.commit_index += 1
            is_done = operation.get("from", self.value) == self.value
            if is_done:
                self.value = operation.get("to", operation.get("value", self.value))
                self.show("value", self.value)
            request = self.waiting.pop(self.commit_index, None)
            if request and is_done:
                self.reply(request, value=self.value)
            elif request:
                self.refuse(request)

    def on_write(self, request):
        if self.role != "leader":
            return self.refuse(request)
        self.waiting[len(self.log) + 1] = request
        self.append(dict(request))

    on_read = on_cas = on_write


class OnePrimary(Node):
    """The first server keeps the number, and the others only say so."""

    def on_start(self):
        self.value = self.disk.get("value", 0)

    def on_write(self, request):
        if self.name != self.servers[0] or request.get("from", self.value) != self.value:
            return self.refuse(request)
        self.value = value = request.get("to", request.get("value", self.value))
        self.save("value", value)
        self.sync(lambda: self.reply(request, value=value))

    on_read = on_cas = on_write


class LocalReads(Solution):
    """A leader that has committed in its own term answers reads by itself."""

    def on_read(self, request):
        if self.role == "leader" and self.term_at(self.commit_index) == self.current_term:
            self.reply(request, value=self.value)
        else:
            self.refuse(request)


class InMemory(Solution):
    def save(self, key, value):
        pass


class SendsBeforeSyncing(Solution):
    def sync(self, then):
        super().sync()
        then()


choose(globals())
