import pytest

from squadlab.values.masking import HIDDEN, masked
from squadlab.workspace.secrets import keys_in

KEY = "abc123def456ghi789"


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (f'{{"port":5432,"debug":true,"token":"{KEY}"}}', KEY),
        (f"db: {{password: {KEY}, port: 5432}}", KEY),
        (f"password:\N{NO-BREAK SPACE}{KEY}", KEY),
        (f"token: >-\n  {KEY}\nport: 5432", KEY),
        (f"# OLD_KEY={KEY}", KEY),
        (f"export A=1 B_KEY={KEY} C=2", KEY),
        (f"https://me:{KEY}@example.org\n", KEY),
        (f'hosts = ["postgres://me:{KEY}@db/app"]', KEY),
        ("DB_PASSWORD=correct horse battery 9 # note", "correct horse battery 9"),
        ("[db]\r\npassword = {x7,Lq}9-Zk ; note\r\n", "{x7,Lq}9-Zk"),
        (r'PASSWORD="x7\"Lq9-Zk2"', 'x7"Lq9-Zk2'),
        (r'{"secret": "x7\/Lq9-caf\u00e9"}', "x7/Lq9-café"),
        (r'PASSWORD="x7\qLq9-Zk2"', r"x7\qLq9-Zk2"),
    ],
)
def test_a_key_is_masked_whole_however_its_file_spells_it(tmp_path, text, key):
    (tmp_path / "secrets").write_bytes(text.encode())
    keys = keys_in([tmp_path / "secrets"])
    assert masked(f"Sent {key}, port 5432.", keys) == f"Sent {HIDDEN}, port 5432."


def test_comments_and_other_settings_are_not_keys(tmp_path):
    text = "# API key: ask the team that runs the service\nAPI_KEY=\nHOST=db-1.internal.test\n"
    (tmp_path / ".env").write_text(f"{text}TOKEN= # fill this in before the first run\n")
    assert keys_in([tmp_path / ".env"]) == set()
