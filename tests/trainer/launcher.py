"""Starts real processes quickly, by forking one that has imported TensorFlow and not yet used it.

Run as a script, it reads one JSON request a line, and answers with the new process's id.
"""

import contextlib
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback

COMMAND = "from trainer.cli.main import main; sys.exit(main(sys.argv[1:]))"
ONLY_LOOPBACK = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
PATIENCE = 300
PRELOADED = ("trainer.fit.model", "trainer.jobs.training", "trainer.jobs.updating")


class Process:
    def __init__(self, pid, log):
        self.pid, self._log, self._status = pid, log, log.with_suffix(".status")

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def running(self):
        return not (self._status.exists() and self._status.read_text())

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            running = self.running
            if condition():
                return
            assert running, self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.01)

    def until_it_says(self, text):
        self.until(lambda: text in self.output)

    def wait(self):
        """The exit status, or minus the signal that ended it."""
        self.until(lambda: not self.running)
        return int(self._status.read_text())

    def send(self, number):
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)


class Launcher:
    def __init__(self, folder, prefix):
        self._folder, self._started = folder, []
        environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        self._parent = subprocess.Popen(
            [*prefix, sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**environment, "TF_ENABLE_ONEDNN_OPTS": "0", "TMPDIR": str(folder)},
        )

    def start(self, *arguments, code=COMMAND, **environment):
        """Run `lambert ARGUMENTS`, or else this Python code."""
        log = self._folder / f"{len(self._started)}.log"
        log.touch()
        request = [code, list(map(str, arguments)), environment, str(log)]
        print(json.dumps(request), file=self._parent.stdin, flush=True)
        self._started.append(Process(int(self._parent.stdout.readline()), log))
        return self._started[-1]

    def stop_all(self):
        for process in self._started:
            process.send(signal.SIGKILL)
            process.wait()

    def close(self):
        self._parent.communicate()


def _become(code, arguments, environment, log):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    os.environ.update(environment)
    sys.argv[1:], status = arguments, 0
    try:
        exec(code, {"sys": sys})
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        traceback.print_exc()
        status = 70
    sys.stdout.flush()
    if "TF_CONFIG" in environment:
        # A real interpreter takes longer to end, and meanwhile its peers read the last collective.
        time.sleep(0.5)
    os._exit(status)


def _serve():
    for module in PRELOADED:
        importlib.import_module(module)
    running = set()

    def reap(pid, log):
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        running.discard(pid)
        with open(log.removesuffix(".log") + ".status", "w") as file:
            file.write(str(status))

    for line in sys.stdin:
        request = json.loads(line)
        if not (pid := os.fork()):
            _become(*request)
        running.add(pid)
        threading.Thread(target=reap, args=(pid, request[-1])).start()
        print(pid, flush=True)
    for pid in list(running):  # the tests have ended, perhaps abruptly
        os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    _serve()
