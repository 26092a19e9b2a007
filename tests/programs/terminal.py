"""Runs a command on a terminal, and answers each prompt of pdb: first slowly, with a question."""

import os
import pty
import sys
import time

pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])
screen, answered = b"", 0
while True:
    try:
        screen += os.read(terminal, 4096)
    except OSError:
        break
    if screen.count(b"(Pdb) ") > answered:
        time.sleep(0 if answered else 7)
        os.write(terminal, b"continue\n" if answered else b"p request['type'].upper()\n")
        answered += 1
sys.stdout.buffer.write(screen)
