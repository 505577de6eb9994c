"""Headless Chromium, driven over the pipe of its debugging protocol."""

import base64
import itertools
import json
import os
import subprocess

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


class Browser:
    def __init__(self, program, profile):
        command = [program, *FLAGS.split(), *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" --remote-debugging-pipe 3<&0 4>&1 >/dev/null', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.ids, self.unread, self.events, self.session = itertools.count(1), b"", [], {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        self.session = {}
        self.send("Browser.close")
        self.process.communicate()

    def send(self, method, **params):
        id = next(self.ids)
        self.process.stdin.write(
            json.dumps({"id": id, "method": method, "params": params} | self.session).encode() + b"\0"
        )
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != id:
            pass
        return message["result"]

    def receive(self):
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read1()
            assert chunk, "Chromium has gone"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, url, width=1280, height=800):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        for address in ("about:blank", url):
            self.events.clear()
            loader = self.send("Page.navigate", url=address)["loaderId"]
            while not any(each["frame"]["loaderId"] == loader for each in self.seen("Page.frameNavigated")):
                self.receive()
            self(
                "new Promise((done) => (document.readyState === 'complete' ? done() : addEventListener('load', () => done())))"
            )
        assert not self.seen("Runtime.exceptionThrown")

    def __call__(self, script):
        reply = self.send("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        assert not self.seen("Runtime.exceptionThrown")
        return reply["result"].get("value")

    def each(self, selector, expression="e.innerText"):
        return self(f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => {expression})")

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])
