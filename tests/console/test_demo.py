import os
import re
import signal
import subprocess
import sys

import httpx

from tests.console.visitors import cases_on, first_password, log_in_over_http
from tests.service.running import free_port, wait_until

SMALLER = """
from fraudsieve.cli import main
from fraudsieve.console import demo

demo._ROWS, demo._TRAINED, demo._DECIDED, demo._SECONDS_APART = 7000, 3000, 1500, 0.01
raise SystemExit(main())
"""


def test_the_demo_serves_live_traffic_and_leaves_nothing_behind(tmp_path):
    port, printed = free_port(), ""
    command = [sys.executable, "-c", SMALLER, "demo", "--serve", "--port", str(port)]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as demo:
        try:
            for line in demo.stdout:
                printed += line
                if '"started"' in line:
                    break
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False
            ) as client:
                password = first_password(printed)
                wait_until(lambda: answers(client))
                log_in_over_http(client, "admin", password)
                wait_until(lambda: re.search(r"p99 is [\d.]+ ms", client.get("/").text))
                wait_until(lambda: cases_on(client.get("/queue")))
                assert cases_on(client.get("/queue?view=closed"))
        finally:
            os.killpg(demo.pid, signal.SIGINT)  # as Ctrl-C does
            printed += demo.communicate(timeout=60)[0]
    assert demo.returncode == 0
    assert "Traceback" not in printed
    assert list(tmp_path.iterdir()) == []


def answers(client):
    try:
        return client.get("/healthz").is_success
    except httpx.TransportError:
        return False
