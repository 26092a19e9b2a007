"""Programs for exercise-ids that fail, or that do not repeat, each in its own way."""

import itertools
import os
import random
import subprocess
import sys
import time

from choose import choose
from splitbrain import Node

SHARED = {}
EVER = itertools.count()


class Solution(Node):
    def on_generate(self, request):
        print("serving", request.src)
        breakpoint()
        self.reply(request, id=self.make(request))

    def make(self, request):
        return request["msg_id"]


class Throws(Solution):
    def make(self, request):
        return 1 // (request["msg_id"] - 5) + request["msg_id"] * 10


class Exits(Solution):
    def make(self, request):
        os._exit(7)


class Hangs(Solution):
    """It leaves the ids of its process and of a child in a file."""

    def make(self, request):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        with open("pids", "a") as file:
            print(os.getpid(), child.pid, file=file)
        while True:
            print("still here")


class Storms(Solution):
    def on_start(self):
        self.on_timer("again")

    def on_timer(self, name):
        for _ in range(500):
            self.set_timer(name, 0)


class Misaddresses(Solution):
    def on_start(self):
        self.send("server-9", "hello")


class Misanswers(Solution):
    def on_generate(self, request):
        self.reply(request, identifier=1)


class RealClock(Solution):
    def make(self, request):
        return time.time_ns()


class OwnRandomness(Solution):
    def make(self, request):
        return random.getrandbits(60)


class OutlivesTheRun(Solution):
    def make(self, request):
        return next(EVER)


class SharesState(Solution):
    def on_start(self):
        SHARED["count"] = 0

    def make(self, request):
        SHARED["count"] += 1
        return SHARED["count"]


class HashOrder(Solution):
    def make(self, request):
        return [request["msg_id"], *{str(number) for number in range(20)}]


choose(globals())
