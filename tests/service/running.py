"""A real `fraudsieve serve` on a free port of this machine."""

import os
import socket
import subprocess
import sys
import tempfile
import time

import httpx

KEY = "a-key-for-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """`client` has the key. As a context manager it is stopped as an operator would stop it."""

    def __init__(self, model_dir, store, *flags, key=KEY, port=None, **popen):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - closed in `stop`
        command = [sys.executable, "-m", "fraudsieve", "serve", model_dir, "--store", store]
        self.process = subprocess.Popen(
            [*map(str, command), "--port", str(self.port), *flags],
            env=os.environ | {"FRAUDSIEVE_API_KEY": key or ""},
            stdout=self._output,
            stderr=self._output,
            **popen,
        )
        self.client = self.new_client(key)
        wait_until(self._answers)

    def new_client(self, key=KEY):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    @property
    def output(self):
        if not self._output.closed:
            self._text = os.pread(self._output.fileno(), 10**8, 0).decode()
        return self._text

    def stop(self):
        self.client.close()
        self.process.terminate()
        self.process.wait(60)
        self._text = self.output
        self._output.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    def _answers(self):
        assert self.process.poll() is None, self.output
        try:
            return self.client.get("/healthz").is_success
        except httpx.TransportError:
            return False


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
