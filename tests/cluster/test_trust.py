"""What a worker takes from a coordinator, and how both reach Temporal."""

import subprocess
import sys

import pytest

from delivery.cluster.protocol import ref_of, repository_of
from delivery.core.errors import DeliveryError
from tests.support.cluster.gateway import Gateway, certificates

KEY = "an-api-key-for-temporal"


@pytest.mark.slow
def test_over_tls_a_worker_keeps_its_own_sandbox_and_serves_only_what_it_allows(user, fleet, tmp_path):
    gateway = fleet.enter_context(Gateway(fleet.temporal.port, certificates(tmp_path), KEY))
    files = {"ca": tmp_path / "ca.pem", "cert": tmp_path / "client.pem", "key": tmp_path / "client.key"}
    secure = {"temporal_address": gateway.address} | {
        f"temporal_tls_{kind}": path for kind, path in files.items()
    }
    user.configure(**secure, temporal_api_key=KEY)
    for change, complaint in [
        ({"API_KEY": "another-key"}, "refuses us"),
        ({"TLS_CA": ""}, "a certificate that we don't trust"),
        ({"TLS_CERT": "", "TLS_KEY": ""}, "does not answer over TLS"),
        ({"NAMESPACE": "other"}, "has no namespace other"),
    ]:
        assert complaint in user.refused(
            "workers", env={f"DELIVERY_TEMPORAL_{k}": v for k, v in change.items()}
        )

    machine = fleet.machine("one", 'env > env.txt; touch "$OUTSIDE/escaped"; true', **secure)
    private = machine.home / "private.txt"
    private.write_text("the owner's own")
    machine.env |= {"DELIVERY_TEMPORAL_API_KEY": KEY, "OUTSIDE": str(machine.folder), "THEIRS": "1"}
    user.configure(sandbox="off", sandbox_allow_read=machine.home, sandbox_allow_write=machine.folder)
    user.configure(sandbox_allow_env="DELIVERY_TEMPORAL_API_KEY", check_command=f"! cat '{private}'")
    user.env["OURS"] = "1"
    other = tmp_path / "other.git"
    user.git("clone", "--quiet", "--bare", user.repo, other)
    machine.work("--allow", other, "--name", "one").said(" serves ")
    user.spawn()
    fleet.waits_on(f"none serves {repository_of(str(fleet.url))}")
    assert not machine.prompts()
    machine.process.terminate()
    assert machine.process.wait(40) == 0

    fleet.start(machine)
    env = user.file(user.until("ready_to_merge", attempt_count=1)["head_commit"], "env.txt")
    assert "THEIRS=1" in env
    assert "OURS=" not in env
    assert KEY not in env
    assert not (machine.folder / "escaped").exists()
    assert "the owner's own" not in user.run("logs", "t").stdout
    assert KEY.encode() not in b"".join(fleet.temporal.everything().values())


@pytest.mark.slow
def test_what_cannot_go_to_a_worker_is_refused_or_runs_here_and_says_so(user):
    assert "Set temporal_address" in user.refused("spawn", "--on", "gpu", "Do it")
    assert "temporal_address is not set" in user.refused("worker", "--allow", user.repo)
    assert "--allow URL" in user.refused("worker", code=2)
    assert "can't be a worker's name or label" in user.refused("spawn", "--on", "a/b", "Do it")
    assert "does not go with --on" in user.refused("spawn", "--team", "--on", "gpu", "Do it", code=2)
    assert "a host and a port" in user.refused(
        "workers", env={"DELIVERY_TEMPORAL_ADDRESS": "http://localhost"}
    )
    user.configure(temporal_address="127.0.0.1:1")
    assert "can't be served" in user.refused("worker", "--allow", user.folder / "nothing.git")
    assert "pushes to none" in user.refused("spawn", "--on", "gpu", "Do it")
    assert "so the task runs on this machine" in user.run("spawn", "--task-id", "t", "Do it").stderr
    user.until("ready_to_merge")


def test_one_machine_loads_nothing_of_this():
    modules = "delivery.runtime.runner, delivery.runtime.cleanup, delivery.operations.steering"
    probe = f"import sys, {modules}; print([m for m in sys.modules if 'cluster' in m or 'temporal' in m])"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "[]\n"


def test_tls_is_on_for_any_other_machine_and_a_key_never_goes_without_it():
    from delivery.cluster.connection import Server
    from delivery.runtime.settings import Settings

    addresses = ("temporal.example.org:7233", "localhost:7233", "[::1]:7233")
    assert [Server.of(Settings(temporal_address=each)).tls for each in addresses] == [True, False, False]
    with pytest.raises(DeliveryError, match="never sent without TLS"):
        Server.of(Settings(temporal_address=addresses[0], temporal_tls=False, temporal_api_key=KEY))


def test_a_name_from_another_machine_never_becomes_a_refspec():
    with pytest.raises(DeliveryError, match="not one of ours"):
        ref_of("abc/1", "abc:refs/heads/main")


def test_every_spelling_of_a_repository_is_one_and_holds_no_login():
    spellings = (
        "git@example.org:Team/app.git",
        "https://me:token@example.org/team/app/",
        "ssh://example.org/team/app",
    )
    assert set(map(repository_of, spellings)) == {"example.org/team/app"}
