"""Watches a cluster as its users would, while something is done to it."""

import base64
import http.client
import json
import ssl
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise

from tests.e2e.stack import eventually

LONGEST_ABSENCE = 3

_CALLER = """
import os, sys, time, urllib.request
calls, failures = 0, []
while not os.path.exists("/run/stop-probe"):
    calls += 1
    try:
        assert urllib.request.urlopen(sys.argv[1], timeout=10).read() == b"hello\\n"
    except Exception as error:
        failures.append(time.strftime("%T ") + repr(error))
    time.sleep(0.1)
os.remove("/run/stop-probe")
print(calls, *failures, sep="\\n")
"""


class Writer:
    """Writes to the API ten times a second, each time on a new connection."""

    def __init__(self, stack, token=None):
        config = json.loads(stack.kubeconfig.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        credential = stack.folder / "probe.pem"
        credential.write_bytes(b"".join(map(base64.b64decode, user.values())))
        self._tls = ssl.create_default_context(
            cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()
        )
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        else:
            self._tls.load_cert_chain(credential)
        self._server = cluster["server"].removeprefix("https://")
        self.namespace = f"probe-{uuid.uuid4().hex[:8]}"
        self.acknowledged = {}
        stack.kubectl("create", "namespace", self.namespace)

    @contextmanager
    def writing(self):
        stop = threading.Event()

        def pace():
            with ThreadPoolExecutor(64) as pool:
                while not stop.wait(0.1):
                    pool.submit(self._write, uuid.uuid4().hex)

        thread = threading.Thread(target=pace)
        self._began = time.time()
        thread.start()
        try:
            yield
        finally:
            self._ended = time.time()
            stop.set()
            thread.join()

    def longest_absence(self):
        """In seconds, and when it began."""
        moments = sorted([self._began, *self.acknowledged.values(), self._ended])
        length, began = max((later - earlier, earlier) for earlier, later in pairwise(moments))
        return round(length, 2), time.strftime("%T", time.localtime(began))

    def lost(self, stack):
        stored = stack.kubectl("get", "configmaps", "-n", self.namespace, "-o", "name").split()
        return set(self.acknowledged) - {name.partition("/")[2] for name in stored}

    def _write(self, name):
        connection = http.client.HTTPSConnection(self._server, context=self._tls, timeout=5)
        try:
            path, body = f"/api/v1/namespaces/{self.namespace}/configmaps", {"metadata": {"name": name}}
            connection.request("POST", path, json.dumps(body), self._headers)
            if connection.getresponse().status == http.HTTPStatus.CREATED:
                self.acknowledged[name] = time.time()
        finally:
            connection.close()


@contextmanager
def undisturbed(stack, service, caller, token=None):
    """Fails if a write is lost, the API is away too long, or a call to the Service from `caller` fails."""
    url = f"http://{stack.get('service', service)['spec']['clusterIP']}"
    eventually(lambda: stack.on(caller, f"curl -m 2 {url}") == "hello", 20)  # The Service may be brand new.
    stack.on(caller, f"cat > /run/probe.py <<'END'{_CALLER}END")
    writer = Writer(stack, token)
    with ThreadPoolExecutor(1) as pool, writer.writing():
        calling = pool.submit(stack.on, caller, f"python3 /run/probe.py {url}")
        try:
            yield
        finally:
            stack.on(caller, "touch /run/stop-probe")
    calls, *failures = calling.result().splitlines()
    absence, when = writer.longest_absence()
    print(f"{len(writer.acknowledged)} writes, API away {absence} s at most ({when}), {calls} calls")
    assert len(writer.acknowledged) > 100 and int(calls) > 100
    assert not writer.lost(stack)
    assert absence <= LONGEST_ABSENCE
    assert not failures, failures
