"""With each set-up of ~/.ssh, cly gets in exactly where OpenSSH's own client does."""

import getpass
import subprocess

import pytest

from cly.store.errors import ClyError
from cly.store.remotes.storage import Storage
from tests.rig.programs import require
from tests.rig.sftp import SftpServer, new_ssh_key
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.slow

DIRECT = "Host nas\nHostName 127.0.0.1\nPort {port}\nIdentityFile {key}\n"
KEYLESS = DIRECT.replace("IdentityFile {key}", "IdentityFile {ssh}/absent")
KNOWN = "[127.0.0.1]:{port} {host}\n"
JUMP = "Host jump\nHostName 127.0.0.1\nPort {port}\nIdentityFile {ssh}/absent\nIdentityFile {key}\n"
REVOKING = DIRECT + "RevokedHostKeys {ssh}/"
# The config, the known hosts, and whether OpenSSH gets in.
CASES = {
    "plain": (DIRECT, KNOWN, True),
    "unknown host": (DIRECT, "", False),
    "changed key": (DIRECT, "[127.0.0.1]:{port} {other}\n", False),
    "authority above": (DIRECT, "@cert-authority *.example.com {other}\n" + KNOWN, True),
    "host certificate": (DIRECT, "@cert-authority * {authority}\n", True),
    "other authority": (DIRECT, "@cert-authority * {other}\n", False),
    "revoked": (DIRECT, "@revoked * {host}\n" + KNOWN, False),
    "revoked below": (DIRECT, KNOWN + "@revoked [127.0.0.1]:{port} {host}\n", False),
    "revoked authority": (DIRECT, "@cert-authority * {authority}\n@revoked * {authority}\n", False),
    "listed as revoked": (REVOKING + "host.txt\n", KNOWN, False),
    "other listed": (REVOKING + "other.txt\n", KNOWN, True),
    "authority listed": (REVOKING + "authority.txt\n", "@cert-authority * {authority}\n", False),
    "in a binary list": (REVOKING + "host.krl\n", KNOWN, False),
    "other in a binary list": (REVOKING + "other.krl\n", KNOWN, True),
    "absent list": (REVOKING + "absent\n", KNOWN, False),
    "broken list": (REVOKING + "nas.conf\n", KNOWN, False),
    "old key above": (DIRECT, "[127.0.0.1]:{port} {other}\n" + KNOWN, True),
    "broken lines": (DIRECT, "torn\n@new-marker x y\n# caf\xe9\n|1|x y z\n" + KNOWN, True),
    "known by address only": (DIRECT.replace("127.0.0.1", "localhost"), KNOWN, False),
    "alias": (DIRECT + "HostKeyAlias box\n", "box {host}\n", True),
    "alias unknown": (DIRECT + "HostKeyAlias box\n", KNOWN, False),
    "no known hosts": (DIRECT + "UserKnownHostsFile none\n", KNOWN, False),
    "absent file": (DIRECT + "UserKnownHostsFile {ssh}/absent {ssh}/known_hosts\n", KNOWN, True),
    "include": ("Include {ssh}/*.conf\n", KNOWN, True),
    "match": (KEYLESS + "Match Host 127.0.0.1\nIdentityFile {key}\n", KNOWN, True),
    "match other": (KEYLESS + "Match Host elsewhere\nIdentityFile {key}\n", KNOWN, False),
    "match final": (KEYLESS + "Match final all\nIdentityFile {key}\n", KNOWN, True),
    "agent": (KEYLESS + "IdentityAgent {agent}\n", KNOWN, True),
    "agent and public key": (
        KEYLESS + "IdentityAgent {agent}\nIdentitiesOnly yes\nIdentityFile {ssh}/lone.pub\n",
        KNOWN,
        True,
    ),
    "agent and other key": (
        KEYLESS + "IdentityAgent {agent}\nIdentitiesOnly yes\nIdentityFile {ssh}/other\n",
        KNOWN,
        False,
    ),
    "locked key first": ("IdentityFile {ssh}/locked\n" + DIRECT, KNOWN, True),
    "jump": (DIRECT + "ProxyJump jump\n" + JUMP, KNOWN, True),
    "two jumps": (DIRECT + "ProxyJump jump,jump\n" + JUMP, KNOWN, True),
    "unknown jump": (DIRECT + "ProxyJump jump\n" + JUMP + "HostKeyAlias x\n", KNOWN, False),
    "proxy": (DIRECT + "ProxyCommand ssh -F {ssh}/config -W %h:%p jump\n" + JUMP, KNOWN, True),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server with a host certificate that also serves as a jump host, and an agent."""
    folder = tmp_path_factory.mktemp("ssh")
    facts = {name: new_ssh_key(folder / name) for name in ("host", "authority")}
    sign = ["-q", "-s", folder / "authority", "-h", "-I", "nas", "-n", "127.0.0.1"]
    subprocess.run([require("ssh-keygen"), *sign, folder / "host.pub"], check=True)
    settings = {"HostCertificate": folder / "host-cert.pub", "DisableForwarding": "no"}
    settings["ForceCommand"] = f"internal-sftp -d {folder}"
    agent = [require("ssh-agent"), "-D", "-a", folder / "agent"]
    with (
        SftpServer(folder, PermitOpen="127.0.0.1:*", **settings) as server,
        subprocess.Popen(agent, env={}, stdout=subprocess.DEVNULL) as running,
    ):
        try:
            wait_until((folder / "agent").exists, "the agent")
            add = [require("ssh-add"), "-q", folder / "user"]
            subprocess.run(add, env={"SSH_AUTH_SOCK": folder / "agent"}, check=True)
            yield facts | {"port": server.port, "key": folder / "user", "agent": folder / "agent"}
        finally:
            running.terminate()


@pytest.mark.parametrize("case", CASES)
def test_sftp_agrees_with_openssh(case, server, home, tmp_path, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    (config, known, gets_in), ssh = CASES[case], home / ".ssh"
    facts = server | {"ssh": ssh, "other": new_ssh_key(ssh / "other")}
    if "locked" in config:
        new_ssh_key(ssh / "locked", "a passphrase")
    for name in ("host", "authority", "other") if REVOKING in config else ():
        listed = home.write(f".ssh/{name}.txt", f"# Revoked\n\n{facts[name]}\n")
        assert home.run(require("ssh-keygen"), "-k", "-f", ssh / f"{name}.krl", listed).status == 0
    # OpenSSH takes `~` from the password file and not from HOME, so it is told every path.
    rest = "Host *\nUserKnownHostsFile {ssh}/known_hosts\nBatchMode yes\nUpdateHostKeys no\n"
    home.write(".ssh/config", (config + rest).format(**facts))
    home.write(".ssh/nas.conf", DIRECT.format(**facts))
    home.write(".ssh/lone.pub", server["key"].with_suffix(".pub").read_text())
    home.write(".ssh/known_hosts", known.format(**facts).encode("latin-1"))
    theirs = home.run(require("sftp"), "-F", ssh / "config", "-b", "-", "nas", stdin="pwd\n")
    assert (theirs.status == 0) == gets_in, theirs.err
    with Storage.open(f"sftp://{getpass.getuser()}@nas{tmp_path}/store") as storage:
        if gets_in:
            storage.write("a", b"text")
        else:
            with pytest.raises(ClyError) as caught:
                storage.write("a", b"text")
            assert caught.value.code == "store-denied", caught.value.message
    assert (tmp_path / "store/a").exists() == gets_in


def test_a_path_below_the_home_and_a_config_that_cannot_be_read(server, home, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    home.write(".ssh/known_hosts", KNOWN.format(**server))
    home.write(".ssh/config", DIRECT.format(**server))
    url = f"sftp://{getpass.getuser()}@nas/~/my%20store"
    with Storage.open(url) as storage:
        storage.write("a/b", b"text")
        assert storage.list() == [("a/b", 4)]
    assert (server["key"].parent / "my store/a/b").read_bytes() == b"text"
    for broken in ("Port many\n", "ProxyJump nas\n"):
        home.write(".ssh/config", broken + DIRECT.format(**server))
        with pytest.raises(ClyError) as caught:
            Storage.open(url).list()
        assert caught.value.code == "config-invalid"
