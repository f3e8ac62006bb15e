"""Random strings in the shapes of credentials, and text that only resembles them."""

import random
import string

_random = random.Random(5)


def body(length, letters=string.ascii_letters + string.digits):
    return "".join(_random.choices(letters, k=length - 2)) + "Q7"


def fence(edge, label="RSA PRIVATE KEY"):
    return f"-----{edge} {label}-----"


KEY_LINES = [body(64, string.ascii_letters + string.digits + "+/") for _ in range(4)] + ["Zm9vYg=="]
PEM = "\n".join([fence("BEGIN"), *KEY_LINES, fence("END")])
GITHUB = "gh" + "p_" + body(36)
AWS = "AK" + "IA" + body(16, string.ascii_uppercase)

TOKENS = [
    ("aws-access-key", AWS),
    ("aws-access-key", "AS" + "IA" + body(16, string.ascii_uppercase)),
    ("github-token", GITHUB),
    ("github-token", "github" + "_pat_" + body(22) + "_" + body(59)),
    ("gitlab-token", "gl" + "pat-" + body(20)),
    ("slack-token", "xo" + "xb-123456789012-" + body(24)),
    ("slack-webhook", "hooks.slack" + ".com/services/T0123ABCD/B0123ABCD/" + body(24)),
    ("stripe-key", "sk" + "_live_" + body(24)),
    ("stripe-key", "wh" + "sec_" + body(32)),
    ("anthropic-key", "sk-" + "ant-api03-" + body(40) + "-" + body(50) + "_AA"),
    ("openai-key", "sk-" + "proj-" + body(70) + "_" + body(80)),
    ("openai-key", "sk" + "-" + body(48)),
    ("google-key", "AI" + "za" + body(35)),
    ("google-key", "ya" + "29." + body(120)),
    ("npm-token", "np" + "m_" + body(36)),
    ("pypi-token", "py" + "pi-AgEIcHlwaS5vcmc" + body(70)),
    ("huggingface-token", "h" + "f_" + body(34)),
    ("age-key", "AGE-SECRET" + "-KEY-1" + body(58, string.ascii_uppercase)),
    ("jwt", ".".join(["ey" + "J" + body(33), "ey" + "J" + body(90), body(43)])),
    ("private-key", PEM),
]

# The kind, the text around the secret, and the secret.
IN_CONTEXT = [
    *((kind, "{}", secret) for kind, secret in TOKENS),
    ("bearer-token", "curl -H 'Authorization: Bearer {}' localhost", body(32)),
    ("bearer-token", "authorization: Basic {}", body(18) + "=="),
    ("bearer-token", '{"Authorization": "token {}"}', body(12)),
    ("url-password", "postgres://app:{}@db.internal:5432/app", "p@" + body(8)),
    ("url-password", "redis://:{}@cache", "swordfish"),
    ("url-password", "curl -s -u admin:{} https://example.com", "hunter22"),
    ("url-password", "curl https://example.com \\\n  --user 'admin:{}'", "hunter22"),
    ("assignment", "<server><password>{}</password></server>", "hunter22"),
    ("assignment", "DB_PASSWORD2={}", "hunter22"),
    ("assignment", "DATABASE_PASSWORD={}", body(12)),
    ("assignment", "export PGPASSWORD={}", "swordfish"),
    ("assignment", 'export DB_PASS="{}"', "correct horse battery"),
    ("assignment", "AWS_SECRET_ACCESS_KEY={}", "/" + body(20) + "+" + body(18)),
    ("assignment", "aws_secret_access_key = {}", body(20) + "/" + body(19)),
    ("assignment", "SECRET_KEY_BASE={}", body(64, "0123456789abcdef")),
    ("assignment", "MAILGUN_KEY='{}'", body(32)),
    ("assignment", "DEPLOY_TOKEN_PROD={}", body(20)),
    ("assignment", "  password: {}", "hunter22"),
    ("assignment", "password\t=\t{}", "hunter22"),
    ("assignment", "mysql --password={} app", "s3cr3t!x"),
    ("assignment", 'api_key = "{}"', body(32)),
    ("assignment", "const apiKey = '{}';", body(32)),
    ("assignment", "os.environ['API_TOKEN'] = '{}'", body(24)),
    ("assignment", '{"client_secret": "{}", "id": 4}', body(30)),
    ("assignment", "{'password' => '{}'}", "swordfish"),
    ("assignment", "X-Api-Key: {}", body(30)),
    ("assignment", "https://example.com/?access_token={}&page=2", body(30)),
    ("assignment", "?token=a&password={}&b=1", "hunter22"),
    ("assignment", 'x={token:null,apiKey:"{}"}', body(30)),
    ("assignment", "DB_PASSWORD={}", "Xk9(2[a#b"),
    ("assignment", "AWS_SESSION_TOKEN={}", body(900)),
    ("assignment", "docker login --password {} host", "hunter22"),
    ("assignment", "vercel --token {}", body(24)),
    ("assignment", "password" + " " * 300 + "=" + " " * 300 + "{}", "hunter22"),
    ("assignment", "Server=db;Pwd={};Port=1", body(10)),
    ("assignment", "//registry.example/:_authToken={}", body(36)),
]

ORDINARY = [
    "PATH=/usr/bin",
    "PWD=/home/alice/code2",
    "MAX_TOKENS=4096",
    "MAX_TOKEN=4096",
    "  --password PASSWORD  Sign in with it",
    'api_key = os.environ["X"]',
    'API_KEY=os.getenv("API_KEY_2")',
    "password = settings.DB_PASSWORD",
    "connect(user=user, password=password2)",
    "token = next_token_1234",
    "private_key: Ed25519PrivateKey",
    "password: string;",
    "secret: Uint8Array;",
    "curl localhost && docker run -u 1000:1000 app",
    'curl -u "$USER:$TOKEN" localhost',
    "<password>${env.DEPLOY}</password>",
    '"password": "Enter your password"',
    'PASSWORD_FIELD="password"',
    "TOKEN_URL=https://example.com/oauth2/token",
    "PASSWORD_FILE=/run/secrets/db1",
    "GITHUB_TOKEN=${{ secrets.GITHUB_TOKEN }}",
    "DB_PASSWORD=$DB_PASSWORD",
    "OPENAI_API_KEY=your-key-goes-here",
    "API_KEY=<your key>",
    "if password == other1234:",
    "Authorization: Bearer $TOKEN",
    'f"Bearer {token}"',
    "the bearer responsibilities-and-duties",
    "postgres://user:${PASSWORD}@db/app",
    "https://example.com:8080/a@b",
    "git@github.com:alice/api.git",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "id=123e4567-e89b-12d3-a456-426614174000",
    '"prompt_cache_key": "123e4567-e89b-12d3-a456-426614174000"',
    "task-123e4567e89b12d3a456426614174000",
    '<div class="sk-fading-circle-with-a-long-name">',
    "npm_config_registry and hf_hub_download",
    f'if text.startswith("{fence("BEGIN")}"):\n    load(text)\nassert "{fence("END")}" in text',
    "\n".join([fence("BEGIN", "CERTIFICATE"), *KEY_LINES, fence("END", "CERTIFICATE")]),
]
