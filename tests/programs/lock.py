"""exercise-lock: a solution, and tempting wrong ones."""

from choose import choose
from splitbrain import Node


class Solution(Node):
    """A grant is on disk before its client hears of it. A restart begins its lease again."""

    def on_start(self):
        self.token, self.is_held = self.disk.get("token", 0), self.disk.get("held", False)
        self.extend()

    def now(self):
        return self.monotonic_us

    def extend(self):
        self.ends = self.now() + self.params["ttl_us"]

    def is_own(self, request):
        return self.is_held and request["token"] == self.token

    def on_acquire(self, request):
        if self.is_held and self.now() < self.ends:
            return self.refuse(request)
        if self.is_held:
            self.note(f"ends the lease of token {self.token}")
        self.token, self.is_held = self.token + 1, True
        self.extend()
        self.save("token", self.token)
        self.save("held", True)
        self.note(f"grants {request.src} token {self.token}")
        self.grant(request, self.token)

    def grant(self, request, token):
        self.sync(lambda: self.reply(request, token=token))

    def on_renew(self, request):
        if self.is_own(request):
            self.extend()

    def on_release(self, request):
        if self.is_own(request):
            self.is_held = False
            self.save("held", False)
            self.note(f"frees the lock for {request.src}")


class NoLease(Solution):
    def now(self):
        return 0


class IgnoresRenewals(Solution):
    def on_renew(self, request):
        pass


class AnyoneReleases(Solution):
    def is_own(self, request):
        return True


class WallClock(Solution):
    def now(self):
        return self.wall_us


class AnswersBeforeSyncing(Solution):
    def grant(self, request, token):
        self.reply(request, token=token)
        self.sync()


class FallingTokens(Solution):
    """Its tokens tell the leases apart, and do not rise."""

    def is_own(self, request):
        return super().is_own({"token": 10**6 - request["token"]})

    def grant(self, request, token):
        super().grant(request, 10**6 - token)


choose(globals())
