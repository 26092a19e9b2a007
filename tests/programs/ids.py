"""exercise-ids: a solution, and tempting wrong ones."""

from choose import choose
from splitbrain import Node


class Solution(Node):
    """An id is the server, how often it has started, and a count. The start is synced first."""

    def on_start(self):
        self.life, self.count, self.is_ready = self.disk.get("life", 0) + 1, 0, False
        self.save("life", self.life)
        self.sync(self.open)

    def open(self):
        self.is_ready = True

    def on_generate(self, request):
        if not self.is_ready:
            return self.refuse(request)
        self.count += 1
        self.reply(request, id=f"{self.name}/{self.life}/{self.count}")


class AsksTheFirst(Solution):
    """One counter for all, which the others cannot reach in a partition."""

    def on_generate(self, request):
        self.send(self.servers[0], "issue", client=request.src, msg_id=request["msg_id"])

    def on_issue(self, request):
        request.src, request["type"] = request["client"], "generate"
        super().on_generate(request)


class InMemory(Solution):
    def on_start(self):
        self.life, self.count, self.is_ready = 0, 0, True


class NeverSyncs(Solution):
    def sync(self, then):
        then()


class Snowflake(Node):
    """The millisecond, the server and a sequence. It refuses while it sees its clock go back."""

    def on_start(self):
        self.last, self.sequence = 0, 0

    def on_generate(self, request):
        now = self.wall_us // 1000
        if now < self.last:
            return self.refuse(request)
        self.last, self.sequence = now, self.sequence + 1 if now == self.last else 0
        self.reply(request, id=now << 22 | self.servers.index(self.name) << 12 | self.sequence)


class Huge(Solution):
    """Right, with numbers that differ only past their twentieth digit."""

    def reply(self, request, **_):
        number = 10**30 + (self.servers.index(self.name) * 1000 + self.life) * 10**5 + self.count
        super().reply(request, id=number)


choose(globals())
