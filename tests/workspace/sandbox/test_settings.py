"""The user's git and registry settings apply inside, less their credentials."""

import subprocess

import pytest

from tests.workspace.sandbox.machine import SECRET, Machine, link, program, put

REGISTRIES = {
    ".npmrc": f"registry=https://packages.example/\n//packages.example/:_authToken={SECRET}\n"
    f"_auth = {SECRET}\n",
    ".config/pip/pip.conf": f"[global]\nindex-url = https://me:{SECRET}@packages.example/\n",
    ".config/uv/uv.toml": f'[[index]]\nurl = "https://{SECRET}@packages.example/"\n',
    ".cargo/config.toml": f'[registries]\na = {{ index = "https://packages.example/", token = "{SECRET}" }}\n'
    f'[registry]\ntoken = "{SECRET}"\n',
    ".yarnrc": f'registry "https://packages.example/"\n"//packages.example/:_authToken" "{SECRET}"\n',
    ".yarnrc.yml": f'npmRegistryServer: "https://packages.example/"\nnpmAuthToken: {SECRET}\n',
}


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("name", REGISTRIES)
def test_registry_settings_lose_their_credentials_unless_opened(
    machine: Machine, name: str, linked: bool
) -> None:
    file = machine.home / name
    put(machine.home / "dotfiles/file" if linked else file, REGISTRIES[name])
    if linked:
        link(file, machine.home / "dotfiles/file")
    seen = machine.read(file, file.resolve())
    assert "https://packages.example/" in seen
    assert SECRET not in seen
    assert machine.read(file, read=(file,)) == REGISTRIES[name].strip()
    assert SECRET not in machine.read(file)


def test_a_token_taken_from_a_variable_stays_in_npmrc(machine: Machine) -> None:
    line = "//packages.example/:_authToken=${NPM_TOKEN}"
    assert machine.read(put(machine.home / ".npmrc", line)) == line


def test_a_config_file_named_by_a_variable_is_found_and_scrubbed(machine: Machine) -> None:
    file = put(machine.root / "etc/pip.conf", REGISTRIES[".config/pip/pip.conf"])
    machine.env["PIP_CONFIG_FILE"] = str(file)
    expected = "[global]\nindex-url = https://packages.example/"
    assert machine.read(file) == expected
    assert machine.read(file, read=(machine.root,)) == expected


def test_certificates_named_by_variables_and_settings_are_readable(machine: Machine) -> None:
    files = [put(machine.home / f"certs/{name}.pem", name) for name in "abcd"]
    machine.env |= {"SSL_CERT_FILE": str(files[0]), "NODE_EXTRA_CA_CERTS": str(files[1])}
    machine.env["PIP_CLIENT_CERT"] = str(key := put(machine.home / "certs/key.pem"))
    put(machine.home / ".npmrc", f"cafile={files[2]}\n")
    put(machine.home / ".gitconfig", f"[http]\nsslCAInfo = {files[3]}\n")
    assert machine.read(*files, key) == "abcd"


def test_a_commit_has_the_users_identity_and_ignores_and_no_credential(machine: Machine) -> None:
    put(
        machine.home / ".gitconfig",
        '[user]\nname = A \\"T\\" É\n[includeIf "gitdir:~/code-*/"]\npath = work\n',
    )
    put(machine.home / ".config/git/config", "[core]\nexcludesFile = ~/ignored\n[commit]\ngpgSign\n")
    put(machine.home / "ignored", "*.log\n")
    put(
        machine.home / "work",
        f"[user]\nemail = work@example.com\n[github]\ntoken = {SECRET}\n[http]\nextraHeader = A: {SECRET}\n"
        f'[url "https://me:{SECRET}@forge.example/"]\ninsteadOf = f:\n'
        f"[credential]\nhelper = !echo {SECRET}\n",
    )
    machine.outside("git", "init", "-q", machine.workdir)
    script = "touch a a.log; git add -A; git commit -qm one; git show --name-only --format='%an %ae'"
    assert machine.sh(script).split("\n") == ['A "T" É work@example.com', "", "a"]
    assert SECRET not in machine.sh("git config --list; cat ~/.gitconfig ~/work ~/.config/git/config || true")


def test_one_sandbox_cannot_set_up_git_for_the_next(machine: Machine) -> None:
    machine.sh(
        "git config --global a.b planted; mkdir -p ~/.config/git; cp ~/.gitconfig ~/.config/git/config"
    )
    assert "planted" not in machine.sh("git config --list")


def test_global_hooks_run(machine: Machine) -> None:
    put(machine.home / ".gitconfig", "[core]\nhooksPath = ~/hooks\n[user]\nname = T\nemail = t@example.com\n")
    program(machine.home / "hooks/pre-commit", "touch hooked")
    machine.sh("git init -q; git commit -qm one --allow-empty")
    assert (machine.workdir / "hooked").exists()


def test_name_lookup_works_when_resolv_conf_is_a_link_into_run(machine: Machine) -> None:
    """An outer bubblewrap plays a system with systemd-resolved."""
    stub = put(machine.root / "stub", "nameserver 127.0.0.53")
    system = [
        *("bwrap", "--dev-bind", "/", "/", "--tmpfs", "/run", "--ro-bind", str(stub), "/run/resolve/stub"),
        *("--tmpfs", "/etc", "--symlink", "../run/resolve/stub", "/etc/resolv.conf"),
    ]
    argv = [*system, *machine.parent_argv("cat /etc/resolv.conf")]
    assert subprocess.check_output(argv, text=True) == "nameserver 127.0.0.53"
