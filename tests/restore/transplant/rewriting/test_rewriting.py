"""Path rewriting: examples, and properties over seeded random transcripts."""

import json
import random

import pytest

from cly.restore.agents.claude.transplant import project_folder
from cly.restore.transplant.rewriting.rewriter import Renames, Rewriter
from tests.rig.fuzz import rounds, seeds

API = "/home/alice/code/api"
MOVE = Renames(
    {API: "/srv/api", "/home/alice": "/Users/bob"}, API, {"-home-alice-code-api": "-srv-api"}
)
TO_WINDOWS = Renames({API: r"D:\src\api", "/home/alice": r"C:\Users\bob"}, API)
FROM_WINDOWS = Renames({r"C:\Users\al\api": "/srv/api", r"C:\Users\al": "/home/bob"})


def rewritten(value, renames=MOVE, **style):
    rewriter = Rewriter(renames)
    line = json.dumps(value, **{"ensure_ascii": False} | style).encode() + b"\n"
    return json.loads(b"".join(rewriter.rewrite([line], is_json=True))), list(rewriter.residuals)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (API, "/srv/api"),
        (f"{API}/db.py:12", "/srv/api/db.py:12"),
        (
            f"Look in {API}. Or '{API}', or ({API})",
            "Look in /srv/api. Or '/srv/api', or (/srv/api)",
        ),
        (f"one\n{API}\ttwo\t{API}\n", "one\n/srv/api\ttwo\t/srv/api\n"),
        (f"\x1b[32m{API}\x1b[0m", "\x1b[32m/srv/api\x1b[0m"),
        (f"PATH=/bin:{API}/bin -I{API}/h", "PATH=/bin:/srv/api/bin -I/srv/api/h"),
        (f"file://{API}/a%20b", "file:///srv/api/a%20b"),
        ("/home/alice/.ssh/config", "/Users/bob/.ssh/config"),
        ("/home/alice/p/-home-alice-code-api/x", "/Users/bob/p/-srv-api/x"),
        ("/home/alice2 /home/alice.old /home/aliceé", None),
        ("/mnt/home/alice ./home/alice https://example.com/home/alice", None),
        ("/tmp/-home-alice-code-api-worktrees/x", None),
    ],
)
def test_only_whole_components_change(before, after):
    assert rewritten(before) == (after or before, [])


def test_sibling_that_extends_the_name_is_left_and_reported():
    text = f"cd {API}-worktrees/fix && ls {API}.bak."
    assert rewritten(text) == (text, [f"{API}-worktrees/fix", f"{API}.bak"])


def test_closing_tag_is_not_taken_for_a_short_directory():
    in_container = Renames({"/code": "/srv/api", "/root": "/home/bob"}, "/code")
    text = "<root><code>%s</code></root> <%s/in.txt"
    assert rewritten(text % ("/code", "/root"), in_container) == (
        text % ("/srv/api", "/home/bob"),
        [],
    )


def test_replacement_is_not_replaced_again():
    swap = Renames({"/a/one": "/a/two", "/a/two": "/a/one", "/a": "/a/one/a"})
    assert rewritten("/a/one /a/two /a/x", swap)[0] == "/a/two /a/one /a/one/a/x"


def test_directory_that_stays_is_shielded_from_its_home():
    renames = Renames({API: API, "/home/alice": "/home/bob"}, API)
    assert rewritten(f"{API}/x /home/alice/y", renames) == (f"{API}/x /home/bob/y", [])


def test_root_and_relative_origins_change_nothing():
    assert rewritten("/usr/bin a/b C:\\x", Renames({"/": "/n", "a": "/n", "C:\\": "/n"}))[0] == (
        "/usr/bin a/b C:\\x"
    )


@pytest.mark.parametrize(
    ("renames", "before", "after"),
    [
        (TO_WINDOWS, f"{API}/new/tab.py and/or", r"D:\src\api\new\tab.py and/or"),
        (TO_WINDOWS, f"file://{API}/x", "file:///D:/src/api/x"),
        (TO_WINDOWS, f'cd "{API}/x"', r'cd "D:\src\api\x"'),
        (FROM_WINDOWS, "C:\\Users\\al\\api\\new\\t.py\nnext", "/srv/api/new/t.py\nnext"),
        (
            FROM_WINDOWS,
            r"c:\Users\al\x C:/Users/al/y /c/Users/al",
            "/home/bob/x /home/bob/y /home/bob",
        ),
        (FROM_WINDOWS, "file:///C:/Users/al/api/x", "file:///srv/api/x"),
        (FROM_WINDOWS, r"C:\Users\alan", r"C:\Users\alan"),
    ],
)
def test_between_posix_and_windows(renames, before, after):
    assert rewritten(before, renames)[0] == after
    nested = rewritten({"arguments": json.dumps({"cmd": before})}, renames)[0]
    assert json.loads(nested["arguments"]) == {"cmd": after}


def test_escaped_slashes_and_plain_text():
    rewriter = Rewriter(TO_WINDOWS)
    (line,) = rewriter.rewrite([json.dumps(f"{API}/x").replace("/", "\\/").encode()], is_json=True)
    assert json.loads(line) == r"D:\src\api\x"
    assert list(rewriter.rewrite([f"{API}/x\xff".encode("latin-1")], is_json=False)) == [
        b"D:\\src\\api\\x\xff"
    ]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "thinking", "thinking": f"Open {API}/db.py {{", "signature": "c2ln"},
        {"type": "reasoning", "summary": [{"text": f"{API}/db.py"}], "encrypted_content": "c2ln"},
        {"functionCall": {"args": {"cwd": f"{API}/db.py"}}, "thoughtSignature": "c2ln"},
        {"type": "reasoning", "text": f"{API}/db.py", "metadata": {"a": {"signature": "c2ln"}}},
    ],
)
def test_sealed_block_stays_and_its_neighbours_change(block):
    def record(path):
        return {"first": path, "content": [block, {"signature": "f(x)", "at": path}], "cwd": path}

    assert rewritten(record(API), separators=(",", ":")) == (record("/srv/api"), [f"{API}/db.py"])


def test_long_folder_name_is_the_one_that_claude_code_makes():
    # Computed by Node from the expression in Claude Code 2.1.328.
    assert project_folder("/" + "é😀x" * 60)[-12:] == "-x----8mmnb3"
    assert project_folder("/home/alice/code/my notes.v2_é") == "-home-alice-code-my-notes-v2--"


def random_path(rng, windows):
    names = ["code", "api", "n", "tab", "u0041", "my notes", "é", "日本", "😀", "a.b", "$x", "50%"]
    names += [] if windows else ['q"x']
    parts = [f"top{rng.randrange(10**6)}", *rng.choices(names, k=rng.randint(0, 3))]
    return ("C:\\" + "\\".join(parts)) if windows else "/" + "/".join(parts)


def random_record(rng, directory, home):
    """The same record for any directory and home, given the same state of `rng`."""
    separator = "/" if directory.startswith("/") else "\\"

    def text():
        pieces = []
        for _ in range(rng.randint(1, 4)):
            below = rng.choices(["src", "new", "t.py", "ü", "u1234"], k=rng.randint(0, 3))
            path = separator.join([rng.choice([directory, home]), *below])
            pieces += [rng.choice([" ", "\n", '"', " x=", "\t", "("]), path, rng.choice(' \n"),:')]
        return "".join(pieces)

    return {"text": text(), "nested": {"cmd": text()}, "cwd": directory}


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
def test_rewriting_gives_the_record_that_the_other_machine_would_have_written(seed):
    rng = random.Random(seed)
    for _ in range(rounds(150)):
        sides = []
        for windows in (rng.random() < 0.4, rng.random() < 0.4):
            home, separator = random_path(rng, windows), "\\" if windows else "/"
            below = rng.random() < 0.5
            sides.append((f"{home}{separator}work" if below else random_path(rng, windows), home))
        state, in_ascii = rng.random(), rng.random() < 0.5
        old, new = (random_record(random.Random(state), *side) for side in sides)
        renames = Renames(dict(zip(*sides, strict=True)), sides[0][0])
        packed = old | {"nested": json.dumps(old["nested"], ensure_ascii=in_ascii)}

        got, residuals = rewritten(packed, renames, ensure_ascii=in_ascii)

        assert (got | {"nested": json.loads(got["nested"])}, residuals) == (new, []), sides


@pytest.mark.parametrize("renames", [MOVE, TO_WINDOWS, FROM_WINDOWS])
def test_any_json_stays_valid_and_chunks_do_not_matter(renames):
    rng = random.Random(7)
    pieces = [*renames.paths, *'\\/"{}[]\n .:-unté', "file://", '"signature":"x"', "\\u0041"]
    for _ in range(rounds(150)):
        texts = ["".join(rng.choices(pieces, k=rng.randint(0, 12))) for _ in range(4)]
        lines = [json.dumps({text: [text]}).encode() + b"\n" for text in texts]
        whole = b"".join(Rewriter(renames).rewrite([b"".join(lines)], is_json=True))
        assert whole == b"".join(Rewriter(renames).rewrite(lines, is_json=True))
        assert len([json.loads(line) for line in whole.splitlines()]) == 4
