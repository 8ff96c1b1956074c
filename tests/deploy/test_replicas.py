"""deploy/replicas/nginx.conf in nginx, before two servers that die with each request."""

import os
import re
import shutil
import socketserver
import subprocess
import threading

import openai
import pytest

from tests.support.processes import ROOT, eventually, free_port, http
from tests.support.quick import skip_if_quick
from tests.support.servers import listens

TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Dies(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.paths.append(self.rfile.readline().split()[1].decode())


def test_a_task_is_sent_to_a_second_gateway_and_a_chat_is_not(tmp_path):
    skip_if_quick()
    port, text = free_port(), (ROOT / "deploy/replicas/nginx.conf").read_text()
    with socketserver.TCPServer(("127.0.0.1", 0), Dies) as gateways:
        gateways.paths = []
        threading.Thread(target=gateways.serve_forever, args=(0.01,), daemon=True).start()
        own = f"127.0.0.1:{gateways.server_address[1]} max_fails=0"
        text = re.sub(r"gateway-\d:\d+", own, text)
        text = text.replace("listen 9001", f"listen 127.0.0.1:{port}")
        text = text.replace("listen 9002", f"listen 127.0.0.1:{free_port()}")
        paths = "".join(f"{name}_temp_path {name};" for name in TEMPORARY)
        whole = f"daemon off; pid pid; events {{}} http {{ access_log off; {paths}\n{text} }}"
        (tmp_path / "nginx.conf").write_text(whole)
        program = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        nginx = subprocess.Popen([program, "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"])
        try:
            eventually(lambda: listens(port))
            client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="k")
            with pytest.raises(openai.InternalServerError):
                client.chat.completions.create(model="auto", messages=[])
            http.post(f"http://127.0.0.1:{port}/v1/agent/reach", json={})
        finally:
            nginx.terminate()
            nginx.wait(60)
            gateways.shutdown()
    assert gateways.paths == ["/v1/chat/completions", *["/v1/agent/reach"] * 2]
