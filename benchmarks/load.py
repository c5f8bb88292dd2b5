"""HTTP load on a server of this machine, from wrk."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tests.service.running import KEY

_SCRIPT = """
local bodies, sent = {}, 0
for line in io.lines(os.getenv("EVENTS")) do bodies[#bodies + 1] = line end
local headers = {["Authorization"] = "Bearer %s", ["Content-Type"] = "application/json"}
local run = os.getenv("RUN")
function request()
  sent = sent + 1
  local body = bodies[(sent - 1) %% #bodies + 1]
  return wrk.format("POST", nil, headers, '{"transaction_id":"' .. run .. sent .. '",' .. body)
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%%f, %%f, %%f, %%d]", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@dataclass(frozen=True)
class Load:
    rate: float
    median_ms: float
    p99_ms: float
    failed: int

    def __str__(self):
        return (
            f"{self.rate:,.0f} requests/s, median {self.median_ms:.2f} ms, "
            f"p99 {self.p99_ms:.1f} ms, {self.failed} failed"
        )


def requests_a_second(url, events, connections=64, seconds=5):
    """POST the events to `url`/v1/decisions in turn, each under a new transaction_id."""
    if urlsplit(url).hostname != "127.0.0.1" or not shutil.which("wrk"):
        raise SystemExit("This benchmark needs wrk on PATH, and a server on 127.0.0.1.")
    with tempfile.TemporaryDirectory() as scratch:
        script, bodies = Path(scratch, "load.lua"), Path(scratch, "events")
        script.write_text(_SCRIPT % KEY)
        unnamed = ({k: v for k, v in event.items() if k != "transaction_id"} for event in events)
        bodies.write_text("\n".join(json.dumps(event)[1:] for event in unnamed))
        command = [shutil.which("wrk"), "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script]
        environment = {"EVENTS": str(bodies), "RUN": f"{Path(scratch).name}-"}
        printed = subprocess.check_output([*command, f"{url}/v1/decisions"], env=environment)
    return Load(*json.loads(printed.splitlines()[-1]))
